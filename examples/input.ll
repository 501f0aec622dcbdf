target triple = "aarch64-unknown-linux-gnu"

; AArch64 has no 8-bit arithmetic, so the legalizer widens this. It does so correctly.
define i8 @brighten(i8 %pixel, i8 %amount) {
  %sum = call i8 @llvm.uadd.sat.i8(i8 %pixel, i8 %amount)
  ret i8 %sum
}

; Any amount will do here, but the result must be some funnel shift of the two halves.
; llc 22 assumes that the amount is not 0, and so may shift by the full 64 bits.
define i64 @funnel(i64 %high, i64 %low) {
  %result = call i64 @llvm.fshr.i64(i64 %high, i64 %low, i64 undef)
  ret i64 %result
}

; Older versions of llc need these.
declare i64 @llvm.fshr.i64(i64, i64, i64)
declare i8 @llvm.uadd.sat.i8(i8, i8)
