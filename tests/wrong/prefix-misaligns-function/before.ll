target triple = "aarch64-unknown-linux-gnu"
define void @g() align 16 prefix i32 1 {
ret void
}
define i64 @f(){
%a=ptrtoint ptr @g to i64
%r=and i64 %a,15
ret i64 %r
}
