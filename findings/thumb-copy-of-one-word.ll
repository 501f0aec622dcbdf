; One word is copied by a load and a store multiple, which Thumb-2 has only for two or more.
; llc: -mtriple=thumbv7m-none-eabi
; pass: postrapseudos
; refuted: malformed
define void @f(ptr %to, ptr %from, i32 %c, i32 %d) optsize "target-features"="+strict-align" {
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %from, i32 7, i1 false)
  tail call void @g(i32 0, i32 0, i32 %c, i32 %d)
  ret void
}

declare void @g(i32, i32, i32, i32)
