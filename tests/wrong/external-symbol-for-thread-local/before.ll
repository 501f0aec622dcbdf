target triple = "aarch64-unknown-linux-gnu"
@g = dso_local thread_local global i32 0
define ptr @f(){
ret ptr @g
}
