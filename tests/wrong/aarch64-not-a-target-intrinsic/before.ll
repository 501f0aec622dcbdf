target triple = "aarch64-unknown-linux-gnu"
declare i32 @llvm.aarch64.crc32b.i32(i32, i32)
declare i32 @llvm.aarch64.crc32b(i32, i32)
define i32 @f(i32 %a, i32 %b) "target-features"="+crc" {
  %r = call i32 @llvm.aarch64.crc32b.i32(i32 %a, i32 %b)
  ret i32 %r
}
