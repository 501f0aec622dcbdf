target triple = "aarch64-unknown-linux-gnu"
declare ptr @g(<2 x ptr>)
define i32 @f(ptr noalias %a, <2 x i64> %i) {
 %v = getelementptr i8, ptr %a, <2 x i64> %i
 %q = call ptr @g(<2 x ptr> %v)
 store i32 1, ptr %q ;S
 %r = load i32, ptr %a ;L
 ret i32 %r
}
