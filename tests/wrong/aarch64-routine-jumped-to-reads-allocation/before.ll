target triple = "aarch64-unknown-linux-gnu"
declare void @g(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr,ptr,i64,i1)
define void @f(ptr %d, i64 %n) nounwind {
  %a = alloca i8, i64 %n, align 16
  call void @g(ptr %a)
  call void @llvm.memcpy.p0.p0.i64(ptr %d, ptr %a, i64 %n, i1 false)
  ret void
}
