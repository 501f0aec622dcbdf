; The two halves of a rotation are joined by a disjoint G_OR, but at amount 0 they are equal.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: legalizer
; refuted: flags
define i16 @f(i16 %x, i16 %n) {
  %r = call i16 @llvm.fshl.i16(i16 %x, i16 %x, i16 %n)
  ret i16 %r
}
