target triple = "aarch64-unknown-linux-gnu"
declare void @v(i64, ...)
define void @f(i8 %x) {
  call void (i64, ...) @v(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i8 signext %x)
  ret void
}
