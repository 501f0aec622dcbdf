; With 16-bit registers, both halves of a uniform pair are read from its low half.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx1100 -global-isel -O2
; pass: instruction-select
; refuted: value
define <2 x i16> @f(<2 x i16> inreg %x) {
  %r = call <2 x i16> @llvm.ctpop.v2i16(<2 x i16> %x)
  ret <2 x i16> %r
}
