target triple = "aarch64-unknown-linux-gnu"
define i32 @f(ptr %a, ptr %b) {
 store i32 1, ptr %a, !tbaa !3
 %r = load i32, ptr %b, !tbaa !4
 ret i32 %r
}
!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"int", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
