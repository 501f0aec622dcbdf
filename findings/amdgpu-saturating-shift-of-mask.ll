; Saturating shifts are distributed over an AND, as if they were plain shifts.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: amdgpu-prelegalizer-combiner
; refuted: value
define i32 @f(i32 %x) {
  %first = call i32 @llvm.ushl.sat.i32(i32 %x, i32 3)
  %low = and i32 %first, 255
  %r = call i32 @llvm.ushl.sat.i32(i32 %low, i32 3)
  ret i32 %r
}
