; Every argument and every value matters to what the function does, so that nearly any change to it is a fault.

@table = addrspace(3) global [16 x i32] poison, align 16
@other = addrspace(1) global [16 x i32] zeroinitializer, align 16

define amdgpu_kernel void @kernel(ptr addrspace(1) %p, i32 %a) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr inbounds i32, ptr addrspace(1) %p, i32 %lane
  %first = load i32, ptr addrspace(1) %place, align 4, !tbaa !2
  %shared = load volatile i32, ptr addrspace(3) @table, align 16
  %sum = sub nsw i32 %first, %shared
  %result = xor i32 %sum, %a
  store i32 %result, ptr addrspace(1) %place, align 4
  ret void
}

define float @callable(float %x, float %y, i32 %a, i32 inreg %b) #0 {
entry:
  %slot = alloca i32, align 4, addrspace(5)
  store volatile i32 %a, ptr addrspace(5) %slot, align 4
  %product = fmul float %x, 3.0
  %less = icmp slt i32 %a, %b
  %result = select i1 %less, float %product, float %y
  ret float %result
}

attributes #0 = { nounwind "target-cpu"="gfx900" }

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!1, !1, i64 0}
