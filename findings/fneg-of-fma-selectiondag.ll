; FNMADD negates before it adds, so a sum that cancels is +0.0 where -0.0 is due.
; llc: -mtriple=aarch64-linux-gnu -O2
; pass: aarch64-isel
; refuted: value
define float @f(float %a, float %b, float %c) {
  %sum = call float @llvm.fma.f32(float %a, float %b, float %c)
  %r = fneg float %sum
  ret float %r
}
