; Before gfx8 a chain of operations on halves is computed in f32, and rounded only at its end.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx700 -O2
; pass: amdgpu-isel
; refuted: value
define i16 @f(i16 %a, i16 %b) {
  %x = bitcast i16 %a to half
  %y = bitcast i16 %b to half
  %sum = fadd half %x, %y
  %back = fsub half %sum, %x
  %bits = bitcast half %back to i16
  ret i16 %bits
}
