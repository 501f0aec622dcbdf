target datalayout = "e-m:e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-p7:160:256:256:32-p8:128:128:128:48-p9:192:256:256:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7:8:9"
target triple = "amdgcn-amd-amdpal"

define amdgpu_ps float @f(ptr addrspace(1) inreg %p, i32 %i) #0 {
  %z = zext i32 %i to i64
  %q = getelementptr inbounds i8, ptr addrspace(1) %p, i64 %z
  %v = load float, ptr addrspace(1) %q, align 4
  ret float %v
}

attributes #0 = { "target-cpu"="gfx1250" }
