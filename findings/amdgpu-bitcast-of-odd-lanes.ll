; Neither count of lanes divides the other, and the cast is lowered as if each word took two narrow lanes.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: legalizer
; refuted: value
define i16 @f(<8 x i8> %x) {
  %narrow = trunc <8 x i8> %x to <8 x i6>
  %words = bitcast <8 x i6> %narrow to <3 x i16>
  %r = extractelement <3 x i16> %words, i32 0
  ret i16 %r
}
