; Lane 0 is zero and only lane 1 is poison, but the whole result becomes undefined.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-prelegalizer-combiner
; refuted: value
define <2 x i32> @f(<2 x i32> %x) {
  %bytes = and <2 x i32> %x, <i32 255, i32 255>
  %r = lshr <2 x i32> %bytes, <i32 8, i32 32>
  ret <2 x i32> %r
}
