target triple = "aarch64-unknown-linux-gnu"
declare ptr @g(ptr)
define i32 @f(ptr noalias %a) {
 %q = call ptr @g(ptr %"a")
 store i32 1, ptr %q
 %r = load i32, ptr %a
 ret i32 %r
}
