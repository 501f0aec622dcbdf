; The sign of each product is taken with a shift by 255, the size of the whole vector less one.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: legalizer
; refuted: poison
define <8 x i16> @f(<8 x i32> %a, <8 x i32> %b) {
  %product = call { <8 x i32>, <8 x i1> } @llvm.smul.with.overflow.v8i32(<8 x i32> %a, <8 x i32> %b)
  %overflow = extractvalue { <8 x i32>, <8 x i1> } %product, 1
  %r = zext <8 x i1> %overflow to <8 x i16>
  ret <8 x i16> %r
}
