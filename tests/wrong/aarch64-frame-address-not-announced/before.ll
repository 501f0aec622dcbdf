target triple = "aarch64-unknown-linux-gnu"
declare ptr @llvm.frameaddress.p0(i32 immarg)
define ptr @f() nounwind {
 %r = call ptr @llvm.frameaddress.p0(i32 0)
 ret ptr %r
}
