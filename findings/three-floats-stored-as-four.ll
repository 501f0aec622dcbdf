; A vector of three floats that came on the stack is stored as four.
; llc: -mtriple=aarch64-linux-gnu -O2
; pass: aarch64-isel
; refuted: memory
@g = external global [32 x i8], align 16

define void @f([8 x double] %taken, <3 x float> %a) {
  store <3 x float> %a, ptr @g
  ret void
}
