target triple = "armv7-unknown-linux-gnueabihf"
define i32 @f(i32 %p, i32 %q, i32 %r, i32 %s, i32 %a, i32 %b, i32 %c) nounwind {
 %v = call i32 @llvm.fshr.i32(i32 %b, i32 %a, i32 16)
 %w = call i32 @llvm.fshr.i32(i32 %c, i32 %b, i32 16)
 %x = xor i32 %v, %w
 ret i32 %x
}
