; The loop compares two low registers with tCMPhir, which is UNPREDICTABLE.
; llc: -mtriple=thumbv7-linux-gnueabihf -O0
; pass: arm-pseudo
; refuted: malformed
define i32 @f(ptr %p, i32 %x, i32 %y) {
  %r = cmpxchg ptr %p, i32 %x, i32 %y monotonic monotonic
  %v = extractvalue { i32, i1 } %r, 0
  ret i32 %v
}
