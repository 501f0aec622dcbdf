target triple = "armv7k-unknown-linux-gnueabi"
declare void @g(ptr)
define void @f(i32 %n) nounwind {
  %p = alloca i8, i32 %n, align 16
  call void @g(ptr %p)
  ret void
}
