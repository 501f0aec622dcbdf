; The flag of the second shift comes to cover the bits that the first one drops.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-prelegalizer-combiner
; refuted: flags
define i32 @f(i32 %x) {
  %halved = ashr i32 %x, 1
  %r = ashr exact i32 %halved, 2
  ret i32 %r
}
