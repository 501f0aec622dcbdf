; The byte is put into an undefined 32-bit register, all of which is then converted.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: instruction-select
; refuted: value
define float @f(ptr %p) {
  %byte = load i8, ptr %p
  %r = uitofp i8 %byte to float
  ret float %r
}
