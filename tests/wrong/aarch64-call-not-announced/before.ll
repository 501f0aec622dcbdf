target triple = "aarch64-unknown-linux-gnu"
declare void @g()
define void @f() nounwind "frame-pointer"="non-leaf" {
  call void @g()
  ret void
}
