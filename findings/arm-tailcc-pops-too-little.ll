; The caller takes the callee to pop 16 bytes of arguments, and the callee pops 8.
; llc: -mtriple=armv7a-linux-gnueabihf -O2
; pass: arm-isel
; refuted: effect
declare tailcc void @callee([4 x i32], i32, i32)

define void @f(i32 %x) {
  call tailcc void @callee([4 x i32] undef, i32 %x, i32 %x)
  ret void
}
