; The exponent has 64 bits, and the routine takes an `int`.
; llc: -mtriple=aarch64-linux-gnu
; pass: aarch64-isel
; refuted: value
define double @f(double %x, i64 %exponent) {
  %scaled = call double @llvm.ldexp.f64.i64(double %x, i64 %exponent)
  ret double %scaled
}
