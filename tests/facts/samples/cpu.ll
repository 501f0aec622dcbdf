; Every argument and every value matters to what the function does, so that nearly any change to it is a fault.

@table = external dso_local global [16 x i32], align 16
@other = external dso_local global [16 x i32], align 16

declare i32 @callee(ptr, i32)

define i32 @memory(ptr %p, ptr %q, i32 %a) #0 {
entry:
  %first = load i32, ptr %p, align 4, !tbaa !3, !alias.scope !7
  %port = load volatile i16, ptr %q, align 2, !tbaa !4
  %wide = sext i16 %port to i32
  %sum = add nsw i32 %first, %wide
  %next = getelementptr inbounds i8, ptr %q, i32 8
  store i32 %sum, ptr %next, align 4, !noalias !7
  %shared = load atomic i32, ptr @table monotonic, align 4
  %result = sub i32 %shared, %a
  ret i32 %result
}

define i32 @frame(i32 %a, i32 %b) #0 {
entry:
  %slot = alloca [2 x i32], align 8
  store i32 %a, ptr %slot, align 8
  %called = call i32 @callee(ptr %slot, i32 77)
  %read = load i32, ptr %slot, align 8
  %mixed = xor i32 %called, %read
  %result = sub i32 %mixed, %b
  ret i32 %result
}

define float @branches(ptr %p, i32 %a, i32 %b, float %x, float %y) #0 {
entry:
  %less = icmp slt i32 %a, %b
  br i1 %less, label %then, label %join, !prof !8

then:
  %product = fmul float %x, 0x3FF3C0CA40000000
  store volatile i32 %b, ptr %p, align 4
  store volatile i32 %a, ptr %p, align 4
  br label %join

join:
  %chosen = phi float [ %product, %then ], [ %x, %entry ]
  %result = fsub float %chosen, %y
  ret float %result
}

attributes #0 = { nounwind uwtable "frame-pointer"="non-leaf" }

!0 = !{!"root"}
!1 = !{!"int", !0, i64 0}
!2 = !{!"short", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
!5 = distinct !{!5}
!6 = distinct !{!6, !5}
!7 = !{!6}
!8 = !{!"branch_weights", i32 1, i32 1}
