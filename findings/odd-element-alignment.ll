; Elements are 12 bytes apart on the stack, but the store of one claims a greater alignment than 4.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: legalizer
; refuted: ub
define void @f(ptr %p, i1 %second) {
  %wide = load <2 x i128>, ptr %p
  %pair = trunc <2 x i128> %wide to <2 x i96>
  %index = zext i1 %second to i64
  %changed = insertelement <2 x i96> %pair, i96 7, i64 %index
  %r = zext <2 x i96> %changed to <2 x i128>
  store <2 x i128> %r, ptr %p
  ret void
}
