; A uniform value that is truncated to i1 is tested for zero as a whole.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx1010 -global-isel -new-reg-bank-select -O2
; pass: amdgpu-regbanklegalize
; refuted: value
define amdgpu_ps float @f(i32 inreg %x, float %a, float %b) {
  %odd = trunc i32 %x to i1
  %r = select i1 %odd, float %a, float %b
  ret float %r
}
