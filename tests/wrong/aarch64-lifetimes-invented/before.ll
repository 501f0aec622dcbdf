target triple = "aarch64-unknown-linux-gnu"
define i64 @f(){
%a = alloca i64
%b = alloca i64
store volatile i64 1, ptr %a
%x = ptrtoint ptr %a to i64
store volatile i64 2, ptr %b
%y = ptrtoint ptr %b to i64
%r = sub i64 %x, %y
ret i64 %r
}
