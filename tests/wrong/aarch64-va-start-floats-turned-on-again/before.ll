target triple = "aarch64-unknown-linux-gnu"
declare void @g(ptr)
define void @f(i32 %n, ...) #0 {
 %l = alloca [32 x i8], align 8
 call void @llvm.va_start.p0(ptr %l)
 call void @g(ptr %l)
 ret void
}
attributes #0 = { nounwind "target-features"="-fp-armv8,+neon" }
