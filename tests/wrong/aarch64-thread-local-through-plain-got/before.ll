target triple = "aarch64-unknown-linux-gnu"
@v = external thread_local(initialexec) global i32
define i32 @f() {
  %p = call ptr @llvm.threadlocal.address.p0(ptr @v)
  %r = load i32, ptr %p
  ret i32 %r
}
