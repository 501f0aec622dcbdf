target triple = "armv6-apple-ios"
@e = external global i32
define ptr @f() nounwind {
  ret ptr @e
}
