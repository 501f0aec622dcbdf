; The division is folded into the conversion, which then does not overflow.
; llc: -mtriple=aarch64-linux-gnu -mattr=+fullfp16 -O2
; pass: aarch64-isel
; refuted: value
define half @f(i32 %x) {
  %h = sitofp i32 %x to half
  %r = fdiv half %h, 16.0
  ret half %r
}
