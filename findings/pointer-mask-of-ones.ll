; A mask of all ones has no encoding as an immediate, and the one that is selected keeps only bits 0 and 32.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: instruction-select
; refuted: value
define ptr @f(ptr %p) {
  %r = call ptr @llvm.ptrmask.p0.i64(ptr %p, i64 -1)
  ret ptr %r
}
