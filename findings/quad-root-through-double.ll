; llc: -mtriple=aarch64-linux-gnu -O2 -global-isel
; pass: aarch64-prelegalizer-combiner
; refuted: value
;
; The square root of a constant is folded in double precision, whatever its own. The last 60 bits of this one are lost.

define fp128 @root_of_two() {
  %root = call fp128 @llvm.sqrt.f128(fp128 0xL00000000000000004000000000000000)
  ret fp128 %root
}
