target triple = "armv7-unknown-linux-gnueabihf"
declare void @a() declare void @g(i8 signext)
define void @f(i32 %x) {
  %b = trunc i32 %x to i8
  call void @g(i8 %b)
  ret void
}
