; The division moves into both arms of the select, so it divides by zero whichever is chosen.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-prelegalizer-combiner
; refuted: ub
define i32 @f(i1 %never) {
  %divisor = select i1 %never, i32 0, i32 5
  %r = udiv i32 100, %divisor
  ret i32 %r
}
