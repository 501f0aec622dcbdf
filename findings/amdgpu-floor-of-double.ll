; llc: -mtriple=amdgcn -mcpu=tahiti -O2 -global-isel
; pass: legalizer
; refuted: value
;
; The expansion tests for "ordered" where it means "unordered", so the floor of every finite number is x - x.

define double @round_down(double %x) {
  %r = call double @llvm.floor.f64(double %x)
  ret double %r
}
