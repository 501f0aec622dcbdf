target triple = "aarch64-unknown-linux-gnu"
define ptr @f() nounwind {
%r=call ptr @llvm.frameaddress.p0(i32 0)
ret ptr %r
}
