; 1 * -1 does not wrap as an unsigned product, but 0 - 1 does.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-prelegalizer-combiner
; refuted: flags
define i32 @f(i32 %x) {
  %r = mul nuw i32 %x, -1
  ret i32 %r
}
