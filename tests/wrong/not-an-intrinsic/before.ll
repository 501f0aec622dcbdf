target triple = "aarch64-unknown-linux-gnu"
declare void @llvm.donothing.i32()
define i32 @f() {
 call void @llvm.donothing.i32()
 ret i32 1
}
