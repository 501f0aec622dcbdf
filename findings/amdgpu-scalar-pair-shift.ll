; The low lane is shifted by the whole word that holds both amounts.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: regbankselect
; refuted: poison
define <2 x i16> @f(<2 x i16> inreg %x) {
  %r = shl <2 x i16> %x, <i16 3, i16 5>
  ret <2 x i16> %r
}
