; In vector registers, the high word of a sign extension from 48 bits is made from the low word.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: regbankselect
; refuted: value
define i64 @f(i64 %x) {
  %up = shl i64 %x, 16
  %r = ashr i64 %up, 16
  ret i64 %r
}
