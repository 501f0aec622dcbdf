target triple = "aarch64-linux-gnu"
declare tailcc i32 @g(i32)
define tailcc i32 @f(i32 %x){ %r = tail call tailcc i32 @g(i32 %x)
ret i32 %r}
