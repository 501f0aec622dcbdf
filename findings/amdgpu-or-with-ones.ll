; The OR of the high word with -1 is folded to the word itself.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: si-fold-operands
; refuted: value
define i64 @f(i64 %x) {
  %r = or i64 %x, -3
  ret i64 %r
}
