target triple = "aarch64-unknown-linux-gnu"
declare range(i64 0, 256) i64 @g(i64 returned)
define i64 @f(i64 %x) {
 %r = tail call i64 @g(i64 returned %x)
 ret i64 %x
}
