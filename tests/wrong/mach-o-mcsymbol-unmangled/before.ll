target triple = "arm64-apple-macosx13.0.0"
declare i32 @g()
define i32 @f(){
%r=call i32 @g()
ret i32 %r
}
