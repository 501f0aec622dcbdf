target triple = "arm-apple-darwin"

define ptr @f(ptr %p) nounwind {
  %q = getelementptr { i32, i64 }, ptr %p, i32 0, i32 1
  ret ptr %q
}
