; The expansion zero-extends the expected value in place, and that register also holds all of %x.
; llc: -mtriple=armv7-linux-gnueabihf -O0
; pass: arm-pseudo
; refuted: value
define i32 @f(ptr %p, i32 %x) {
  %t = trunc i32 %x to i8
  %r = cmpxchg ptr %p, i8 %t, i8 0 monotonic monotonic
  ret i32 %x
}
