; An element that is out of range is ORed, unmasked, into the byte of the next one.
; llc: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -O2
; pass: amdgpu-isel
; refuted: value
define <4 x i8> @f(<4 x float> %x) {
  %n = fptoui <4 x float> %x to <4 x i8>
  ret <4 x i8> %n
}
