target triple = "armv7-unknown-linux-gnueabihf"
define void @f(i8 %x, ptr %p) {
  call void @g(i8 %x, ptr %p)
  ret void
}
declare void @g(i8 signext, ptr align 4 align 4)
