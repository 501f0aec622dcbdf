; The early return has no epilogue, so nothing pops the function's arguments.
; llc: -mtriple=aarch64-linux-gnu -O2
; pass: shrink-wrap
; refuted: malformed
declare void @g()

define tailcc i64 @f([8 x i64] %registers, i64 %on_stack, i64 %also) nounwind {
entry:
  %a = extractvalue [8 x i64] %registers, 0
  %is_zero = icmp eq i64 %a, 0
  br i1 %is_zero, label %done, label %work

work:
  call void @g()
  br label %done

done:
  ret i64 7
}
