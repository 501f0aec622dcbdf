target triple = "aarch64-linux-gnu"
define i64 @f(i64,i64,i64,i64,i64,i64,i64,[1 x {ptr,i64}] %p){ %r = extractvalue [1 x {ptr,i64}] %p,0,1
ret i64 %r}
