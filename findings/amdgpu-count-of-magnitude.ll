; llc: -mtriple=amdgcn -mcpu=gfx900 -O2 -global-isel
; pass: instruction-select
; refuted: value
;
; The absolute value is folded into V_FFBH_U32, which has no source modifiers.

define i32 @leading_zeros(float %x) {
  %magnitude = call float @llvm.fabs.f32(float %x)
  %bits = bitcast float %magnitude to i32
  %count = call i32 @llvm.ctlz.i32(i32 %bits, i1 true)
  ret i32 %count
}
