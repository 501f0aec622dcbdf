target triple = "aarch64-linux-gnu"
declare i32 @g(i32 returned)
define i32 @f(i32 %x) {
 %r = tail call i32 @g(i32 range(i32 0, 10) %x)
 ret i32 %x
}
