target triple = "aarch64-unknown-linux-gnu"
declare void @llvm.lifetime.ended()
declare i32 @g()
define i32 @f() {
  %r = tail call i32 @g()
  call void @llvm.lifetime.ended()
  ret i32 %r
}
