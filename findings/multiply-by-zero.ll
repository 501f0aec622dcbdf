; A half of the 128-bit reciprocal is zero, and the product with it becomes a shift by 64.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-postlegalizer-combiner
; refuted: poison
define i128 @f(i128 %x) {
  %r = udiv i128 %x, 6
  ret i128 %r
}
