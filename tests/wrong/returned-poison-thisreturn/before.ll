target triple = "aarch64-unknown-linux-gnu"
declare i64 @g(i64 returned range(i64 0, 256))
define i64 @f(i64 %x) {
 %r = call i64 @g(i64 returned range(i64 0, 256) %x)
 ret i64 %x
}
