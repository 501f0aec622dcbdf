; The select keeps -0.0, and G_FMAXIMUM turns it into +0.0.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-prelegalizer-combiner
; refuted: value
define float @f(float %x) {
  %negative = fcmp olt float %x, 0.0
  %r = select i1 %negative, float 0.0, float %x
  ret float %r
}
