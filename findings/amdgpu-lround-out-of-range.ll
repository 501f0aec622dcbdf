; A result that does not fit is unspecified, but the conversion in the expansion makes it poison.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: legalizer
; refuted: poison
define i32 @f(float %x) {
  %r = call i32 @llvm.lround.i32.f32(float %x)
  ret i32 %r
}
