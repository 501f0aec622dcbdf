; A store of three bytes that writes its address back becomes one of four.
; llc: -mtriple=aarch64-linux-gnu -O2 -global-isel
; pass: instruction-select
; refuted: memory
define ptr @f(ptr %p, i24 %t) {
  %q = getelementptr i8, ptr %p, i64 8
  store i24 %t, ptr %q, align 1
  ret ptr %q
}
