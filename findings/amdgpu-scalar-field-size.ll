; A size of 32 gives the whole value in scalar registers, and zero in vector registers or when folded.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: regbankselect
; refuted: value
define amdgpu_ps i32 @f(i32 inreg %x, i32 inreg %size) {
  %r = call i32 @llvm.amdgcn.ubfe.i32(i32 %x, i32 0, i32 %size)
  ret i32 %r
}
