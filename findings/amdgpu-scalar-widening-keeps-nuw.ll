; A uniform 16-bit sum is widened with arbitrary high bits, and keeps its flag.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: regbankselect
; refuted: flags
define i16 @f(i16 inreg %a, i16 inreg %b) {
  %r = add nuw i16 %a, %b
  ret i16 %r
}
