; llc: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx942
; pass: si-insert-waitcnts
; refuted: malformed
define amdgpu_kernel void @publish(ptr addrspace(1) %flag) {
  store atomic i32 1, ptr addrspace(1) %flag release, align 4
  ret void
}
