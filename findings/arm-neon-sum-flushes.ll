; NEON's VADD flushes subnormal numbers to zero, though the function asks for IEEE 754.
; llc: -mtriple=armv7a-linux-gnueabihf -mattr=+neon -O2
; pass: arm-isel
; refuted: value
define <2 x float> @f(<2 x float> %a, <2 x float> %b) {
  %r = fadd <2 x float> %a, %b
  ret <2 x float> %r
}
