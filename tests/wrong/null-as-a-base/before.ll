target triple = "aarch64-unknown-linux-gnu"
define i32 @f(ptr noalias %a, ptr %q, i1 %c, i64 %i) null_pointer_is_valid {
 %s = select i1 %c, ptr %a, ptr null
 %p = getelementptr i8, ptr %s, i64 %i
 store i32 1, ptr %q ;S
 %r = load i32, ptr %p ;L
 ret i32 %r
}
