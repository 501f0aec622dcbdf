target triple = "aarch64-unknown-linux-gnu"
declare void @llvm.dbg.foo()
define i32 @f() {
  call void @llvm.dbg.foo()
  ret i32 1
}
