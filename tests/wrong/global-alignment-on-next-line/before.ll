target triple = "aarch64-unknown-linux-gnu"
@h = dso_local global i8 1
@g = dso_local global ptr
  @h, section ".data", align 1
define i64 @f() nounwind {
  %r = ptrtoint ptr @g to i64
  %s = and i64 %r, 7
  ret i64 %s
}
