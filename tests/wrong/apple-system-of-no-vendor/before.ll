target triple = "aarch64-unknown-ios"
declare void @g(i64, ...)
define void @f(i64 %a, i64 %b) {
 call void (i64, ...) @g(i64 %a, i64 %b)
 ret void
}
