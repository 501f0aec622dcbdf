target triple = "aarch64-unknown-linux-gnu"
declare void @g()
define i64 @f(i64 %a) {
 call void @g()
 ret i64 %a
}
