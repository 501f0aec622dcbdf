target triple = "aarch64-unknown-linux-gnu"
declare void @v()
define i64 @f(i1 %c) nounwind {
 call void @v()
 br i1 %c, label %a, label %b
a:
 call void @v()
 ret i64 5
b:
 ret i64 6
}
