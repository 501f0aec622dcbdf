target triple = "aarch64-unknown-linux-gnu"
define ptr @f() {
%r=call ptr @llvm.returnaddress(i32 1)
ret ptr %r
}
declare ptr @llvm.returnaddress(i32)
