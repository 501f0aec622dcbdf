; llc: -mtriple=amdgcn -mcpu=gfx900 -O2 -global-isel
; pass: legalizer
; refuted: poison
;
; The expansion converts a multiple of the operand to an integer, which is poison for a NaN.

define float @exponential(float %x) {
  %r = call float @llvm.exp.f32(float %x)
  ret float %r
}
