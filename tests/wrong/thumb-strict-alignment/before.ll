target triple = "thumbv6m-unknown-none-eabi"
define i32 @f(ptr %p) #0 {
%r=load i32, ptr %p, align 1
ret i32 %r
}
attributes #0={"target-features"="+strict-align"}
