; The caller has room for 8 bytes of arguments, and the callee owns the 16 that it pops.
; llc: -mtriple=aarch64-linux-gnu -O2
; pass: aarch64-isel
; refuted: effect
declare tailcc void @callee([8 x i64], i64)

define i32 @f() {
  %local = alloca [6 x i32]
  store volatile i32 77, ptr %local
  call tailcc void @callee([8 x i64] undef, i64 1)
  %r = load volatile i32, ptr %local
  ret i32 %r
}
