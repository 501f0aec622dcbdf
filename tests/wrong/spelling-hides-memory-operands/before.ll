target triple = "aarch64-unknown-linux-gnu"
define i32 @f(ptr noalias %p, ptr noalias %q, i64 %i, i32 %v) {
  %a = getelementptr i32, ptr %p, i64 %i
  %m = sdiv i32 1000, %v
  store i32 %m, ptr %a
  %l = load i32, ptr %p
  %r = mul i32 %l, %l
  ret i32 %r
}
