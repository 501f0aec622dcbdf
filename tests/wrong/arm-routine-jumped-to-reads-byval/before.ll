target triple = "armv7-unknown-linux-gnueabihf"
declare void @llvm.memcpy.p0.p0.i32(ptr,ptr,i32,i1)
define void @f(ptr %d, i32 %n, ptr byval([8 x i32]) align 4 %a) nounwind {
  call void @llvm.memcpy.p0.p0.i32(ptr %d, ptr %a, i32 %n, i1 false)
  ret void
}
