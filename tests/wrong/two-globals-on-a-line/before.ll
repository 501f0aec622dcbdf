target triple = "aarch64-unknown-linux-gnu"
@p = global i8 1, align 64
@g = global i8 1, align 1 @b = global i8 1, align 64
define i64 @f(){
%a=ptrtoint ptr @g to i64
%r=and i64 %a,15
ret i64 %r
}
