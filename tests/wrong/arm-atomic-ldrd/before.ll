target triple = "armv7-unknown-linux-gnueabihf"
define i64 @f(ptr %p){
%r=load atomic i64, ptr %p monotonic, align 8
ret i64 %r
}
