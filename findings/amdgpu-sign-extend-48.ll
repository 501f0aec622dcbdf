; Sign extension from 48 bits reads an undefined high word, so the sum's high word is never computed.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: instruction-select
; refuted: value
define amdgpu_ps i64 @f(i64 inreg %x, i64 inreg %y) {
  %sum = add i64 %x, %y
  %up = shl i64 %sum, 16
  %r = ashr i64 %up, 16
  ret i64 %r
}
