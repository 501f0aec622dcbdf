; llc: -mtriple=amdgcn -mcpu=gfx700 -O2 -global-isel
; pass: instruction-select
; refuted: effect
;
; An atomic load of 16 bits that is sign-extended becomes buffer_load_sbyte, which reads 8.

define i32 @widen(ptr addrspace(1) %p) {
  %half = load atomic i16, ptr addrspace(1) %p monotonic, align 2
  %word = sext i16 %half to i32
  ret i32 %word
}
