; The conversion becomes a comparison with 1.0, so the fraction is not dropped.
; llc: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx900 -O2
; pass: amdgpu-isel
; refuted: value
define i1 @f(double %x) {
  %bit = fptoui double %x to i1
  ret i1 %bit
}
