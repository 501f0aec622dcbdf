; The insertion of a zero high half is dropped, though the high half that it replaces is undefined.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-mi-peephole-opt
; refuted: value
define <4 x i16> @f(<4 x i16> %a, <4 x i16> %b) {
  %sum = add <4 x i16> %a, %b
  %r = shufflevector <4 x i16> %sum, <4 x i16> zeroinitializer, <4 x i32> <i32 2, i32 0, i32 5, i32 1>
  ret <4 x i16> %r
}
