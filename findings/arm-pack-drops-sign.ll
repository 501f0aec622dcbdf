; PKHTB takes only the low half of the shifted value, so its sign bits never reach the high half.
; llc: -mtriple=armv7a-linux-gnueabihf -O2
; pass: arm-isel
; refuted: value
define i32 @f(i32 %x, i32 %y) {
  %high = and i32 %x, -65536
  %shifted = ashr i32 %y, 22
  %r = or i32 %high, %shifted
  ret i32 %r
}
