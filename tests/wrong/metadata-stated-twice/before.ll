target triple = "aarch64-unknown-linux-gnu"

define i32 @f(ptr %p) nounwind {
  %r = load i32, ptr %p, align 4, !range !0, !range !1
  ret i32 %r
}

!0 = !{i32 0, i32 2}
!1 = !{i32 0, i32 256}
