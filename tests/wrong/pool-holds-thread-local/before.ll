target triple = "aarch64-unknown-linux-gnu"
@g = dso_local thread_local global i64 0
define ptr @f(){
ret ptr getelementptr (i8, ptr @g, i64 4)
}
