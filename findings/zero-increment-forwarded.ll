; `$xzr` is forwarded into the increment, where it stands for the size of the access.
; llc: -mtriple=aarch64-linux-gnu -O3
; pass: machine-cp,2
; refuted: value
define ptr @f(ptr %p, i1 %c, ptr %q, ptr %out) {
entry:
  br i1 %c, label %read, label %load

read:
  %given = load volatile i64, ptr %q
  br label %load

load:
  %step = phi i64 [ 0, %entry ], [ %given, %read ]
  %pair = call { <16 x i8>, <16 x i8> } @llvm.aarch64.neon.ld2.v16i8.p0(ptr %p)
  %next = getelementptr i8, ptr %p, i64 %step
  %first = extractvalue { <16 x i8>, <16 x i8> } %pair, 0
  store <16 x i8> %first, ptr %out
  ret ptr %next
}
