target triple = "aarch64-unknown-linux-gnu"
%0 = type {i8, i8}
%"0" = type {i64, i64}
define ptr @f(ptr %p) {
 %r = getelementptr %0, ptr %p, i64 1
 ret ptr %r
}
