target triple = "aarch64-unknown-linux-gnu"
declare <2 x i16> @g(<4 x i8> returned)
define <4 x i8> @f(<4 x i8> %x) {
 %r = tail call <2 x i16> @g(<4 x i8> returned %x)
 ret <4 x i8> %x
}
