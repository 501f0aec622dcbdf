target triple = "aarch64-unknown-linux-gnu"
define i64 @f(<2 x i64> %x){
%r = call i64 asm "mov $0, $1.d[1]", "=r,w"(<2 x i64> %x)
ret i64 %r
}
