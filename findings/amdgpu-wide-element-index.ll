; m0 counts 32-bit registers, but is given the number of a 64-bit element.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: instruction-select
; refuted: value
define amdgpu_ps i64 @f(<8 x i64> inreg %v, i32 inreg %i) {
  %r = extractelement <8 x i64> %v, i32 %i
  ret i64 %r
}
