; The unused status and the stored zero both get the zero register.
; llc: -mtriple=aarch64-linux-gnu
; pass: register-coalescer
; refuted: malformed
define void @f(ptr %p) {
  %old = call i64 @llvm.aarch64.ldxr.p0(ptr elementtype(i64) %p)
  %status = call i32 @llvm.aarch64.stxr.p0(i64 0, ptr elementtype(i64) %p)
  ret void
}
