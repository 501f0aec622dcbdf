target triple = "armv7-unknown-linux-gnueabihf"
define void @f(i1 %c){
br i1 %c,label %a,label %b
a:
store volatile i32 1,ptr inttoptr (i32 -4 to ptr)
br label %b
b:
call void @g()
ret void
}
declare void @g()
