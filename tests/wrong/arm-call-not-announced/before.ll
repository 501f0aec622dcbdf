target triple = "armv7-unknown-linux-gnueabihf"
declare void @g(ptr)
define void @f() nounwind {
  %a = alloca i32, align 4
  call void @g(ptr %a)
  ret void
}
