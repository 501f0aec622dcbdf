; VFNMA negates before it adds, so a sum that cancels is +0.0 where -0.0 is due.
; llc: -mtriple=armv7a-linux-gnueabihf -mattr=+vfp4 -global-isel -O2
; pass: instruction-select
; refuted: value
define float @f(float %a, float %b, float %c) {
  %sum = call float @llvm.fma.f32(float %a, float %b, float %c)
  %r = fneg float %sum
  ret float %r
}
