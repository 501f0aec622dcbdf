target triple = "armv7a-unknown-linux-gnueabihf"
declare void @g(i32, i32,i32,i32,i32)
define void @f(i32 %a) {
 call void @g(i32 0,i32 0,i32 0,i32 0,i32 %a)
 ret void
}
