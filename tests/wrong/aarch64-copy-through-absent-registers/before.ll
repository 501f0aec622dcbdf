target triple = "aarch64-unknown-linux-gnu"
define void @f(ptr noalias %d,ptr %s) "target-features"="-fp-armv8,-neon" {
call void @llvm.memcpy.p0.p0.i64(ptr %d,ptr %s,i64 16,i1 0)
ret void
}
