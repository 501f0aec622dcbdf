; The two arguments must be equal, and each is whatever its register holds.
; llc: -mtriple=aarch64-linux-gnu -O2
; pass: aarch64-isel
; refuted: value
declare void @use(i32, i32)
define void @f() {
  %x = freeze i32 undef
  call void @use(i32 %x, i32 %x)
  ret void
}
