target triple = "armv7-unknown-linux-gnueabihf"
declare ptr @g(ptr byval(i32) align 4 returned)
define i32 @f(ptr %p){
%v = load i32, ptr %p
%r = call ptr @g(ptr byval(i32) align 4 returned %p)
ret i32 %v
}
