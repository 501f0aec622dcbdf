; Without fullfp16 the sum is rounded to a float, and then again to a half. The product is a tie.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: legalizer
; refuted: value
define half @f(half %c) {
  %r = call half @llvm.fma.f16(half 0xH3E00, half 0xH5003, half %c)
  ret half %r
}
