; The callee takes and returns its double in r0 and r1, and the call uses d0.
; llc: -mtriple=armv7a-linux-gnueabihf -O2
; pass: arm-isel
; refuted: effect
declare arm_aapcscc double @sin(double) nounwind memory(none)

define double @f(double %a) {
  %r = call arm_aapcscc double @sin(double %a)
  %s = fadd double %r, %a
  ret double %s
}
