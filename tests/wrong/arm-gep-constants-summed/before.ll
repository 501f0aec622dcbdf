target triple = "armv7-unknown-linux-gnueabihf"
define ptr @f(ptr %p, i32 %i) {
%r = getelementptr nusw [1 x [1 x i8]], ptr %p, i32 %i, i32 1610612736, i32 1610612736
ret ptr %r
}
