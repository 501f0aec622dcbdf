target triple = "aarch64-unknown-linux-gnu"
define ptr @f() "disable-tail-calls"="true" {
  %r = tail call ptr @g()
  ret ptr %r
}
declare ptr @g()
