; The frame's size is cut to 32 bits in its unwind directive.
; llc: -mtriple=aarch64-linux-gnu -O2
; pass: prologepilog
; refuted: ub
declare void @use(ptr)

define void @f() {
  %array = alloca [4294967296 x i8]
  call void @use(ptr %array)
  ret void
}
