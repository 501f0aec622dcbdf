; The two halves of a rotation are joined by a disjoint OR, though they coincide when the amount is 0.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: legalizer
; refuted: flags
define i16 @f(i16 %x, i16 %n) {
  %r = call i16 @llvm.fshl.i16(i16 %x, i16 %x, i16 %n)
  ret i16 %r
}
