; llc: -mtriple=amdgcn -mcpu=tahiti -O2 -global-isel
; pass: legalizer
; refuted: value
;
; The ceiling of -0.5 is -0.0, and the expansion adds +0.0 to that.

define double @round_up(double %x) {
  %r = call double @llvm.ceil.f64(double %x)
  ret double %r
}
