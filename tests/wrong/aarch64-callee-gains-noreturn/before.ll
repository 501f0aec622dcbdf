target triple = "aarch64-linux-gnu"
declare void @g()
define void @f() nounwind {
 call void @g()
 ret void
}
