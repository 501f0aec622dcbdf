target triple = "aarch64-unknown-linux-gnu"
@g = addrspace(271) global i32 0
@t = constant {ptr addrspace(271), i32} {ptr addrspace(271) @g, i32 5}
define i32 @f(){
%r=load i32, ptr getelementptr(i8, ptr @t, i64 4)
ret i32 %r
}
