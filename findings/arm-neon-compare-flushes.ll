; NEON's VCGT takes a subnormal number for zero, though the function asks for IEEE 754.
; llc: -mtriple=armv7a-linux-gnueabihf -mattr=+neon -O2
; pass: arm-isel
; refuted: value
define <2 x i32> @f(<2 x float> %a, <2 x float> %b) {
  %greater = fcmp ogt <2 x float> %a, %b
  %r = sext <2 x i1> %greater to <2 x i32>
  ret <2 x i32> %r
}
