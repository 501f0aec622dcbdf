; The fourth lane is shifted by an undefined amount, so it turns from undefined into poison.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: legalizer
; refuted: poison
define <3 x i32> @f(<3 x i32> %x, <3 x i32> %n) {
  %r = shl <3 x i32> %x, %n
  ret <3 x i32> %r
}
