target triple = "thumbv7-unknown-linux-gnueabihf"
declare void @g() align 4
define i32 @f(){ %i = ptrtoint ptr @g to i32
%r = and i32 %i, 1
ret i32 %r}
