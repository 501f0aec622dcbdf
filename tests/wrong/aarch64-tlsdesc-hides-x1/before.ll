target triple = "aarch64-unknown-linux-gnu"
@v = external thread_local global i32
define i32 @f(i32 %a, i32 %b) nounwind {
  %p = call ptr @llvm.threadlocal.address.p0(ptr @v)
  %r = load i32, ptr %p
  %s = add i32 %r, %b
  ret i32 %s
}
