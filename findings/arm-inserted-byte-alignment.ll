; The vector goes through the stack, and the store of one byte at any index claims an alignment of 4.
; llc: -mtriple=armv7a-linux-gnueabihf -mattr=+neon -O2
; pass: arm-isel
; refuted: ub
define <8 x i8> @f(<8 x i8> %v, i8 %x, i32 %i) {
  %lane = and i32 %i, 7
  %r = insertelement <8 x i8> %v, i8 %x, i32 %lane
  ret <8 x i8> %r
}
