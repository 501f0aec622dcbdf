; Without 16-bit instructions, a fused multiply-add of halves is rounded to float and then to half.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx700 -global-isel -O2
; pass: legalizer
; refuted: value
define half @f(half %tiny) {
  %r = call half @llvm.fma.f16(half 0xHBA00, half 0xH5005, half %tiny)
  ret half %r
}
