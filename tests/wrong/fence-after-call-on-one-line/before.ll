target triple = "aarch64-linux-gnu"
declare void @g()
define void @f() {
 call void @g() fence seq_cst
 ret void
}
