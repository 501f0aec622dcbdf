target triple = "aarch64-unknown-linux-gnu"
define void @f() nounwind alignstack(64) {
call void @g()
ret void
}
declare void @g()
