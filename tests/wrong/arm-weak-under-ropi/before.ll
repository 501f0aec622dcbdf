target triple = "armv7-unknown-linux-gnueabihf"
@w = extern_weak constant i32
define ptr @f() nounwind {
  ret ptr @w
}
