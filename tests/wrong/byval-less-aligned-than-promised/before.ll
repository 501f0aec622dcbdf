target triple = "aarch64-unknown-linux-gnu"
define i64 @f(i64, i64, i64, i64, i64, i64, i64, i64, i64, ptr byval(i128) align 16 alignstack(8) %p) {
 %r = load i64, ptr %p, align 16
 ret i64 %r
}
