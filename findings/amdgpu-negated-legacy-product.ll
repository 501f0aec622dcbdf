; llc: -mtriple=amdgcn -mcpu=gfx900 -O2 -global-isel
; pass: amdgpu-prelegalizer-combiner
; refuted: value
;
; A zero factor gives +0.0 whatever the signs, so the negation may not move into a factor.

define float @negated(float %x, float %y) {
  %product = call float @llvm.amdgcn.fmul.legacy(float %x, float %y)
  %r = fneg float %product
  ret float %r
}
