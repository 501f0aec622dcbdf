; The fabs is folded into V_FFBH_U32, which has no modifiers, so it is lost.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -global-isel -O2
; pass: instruction-select
; refuted: value
define i32 @f(float %x) {
  %size = call float @llvm.fabs.f32(float %x)
  %bits = bitcast float %size to i32
  %r = call i32 @llvm.ctlz.i32(i32 %bits, i1 false)
  ret i32 %r
}
