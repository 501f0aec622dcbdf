target triple = "aarch64-unknown-linux-gnu"
declare i64 @g(ptr byval(i64) align 32)
define i64 @f(ptr %p){
%r = call i64 @g(ptr byval(i64) align 32 %p)
ret i64 %r
}
