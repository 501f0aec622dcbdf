target triple = "aarch64-unknown-linux-gnu"
@w = extern_weak global i32
define ptr @f() nounwind {
  ret ptr @w
}
