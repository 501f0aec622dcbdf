; llc: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100
; pass: si-insert-waitcnts
; refuted: malformed
define amdgpu_kernel void @produce(ptr addrspace(1) %data, ptr addrspace(1) %count, i32 %last) {
entry:
  br label %round
round:
  %done = phi i32 [ 0, %entry ], [ %next, %round ]
  store atomic i32 %done, ptr addrspace(1) %count syncscope("agent") release, align 4
  %slot = getelementptr i32, ptr addrspace(1) %data, i32 %done
  store i32 %done, ptr addrspace(1) %slot
  %next = add i32 %done, 1
  %more = icmp ult i32 %next, %last
  br i1 %more, label %round, label %exit
exit:
  ret void
}
