target triple = "aarch64-unknown-linux-gnu"
define i32 @f(ptr %p) {
 %r = load i32, ptr %p, !range !0
 ret i32 %r
}
!0 = !{i32 0, i32 100}
/*
!0 = !{i32 0, i32 1}
*/
