target triple = "aarch64-unknown-linux-gnu"
declare i32 @g()
define i32 @f(i32 %x) {
%a = shl i32 1, %x
%v = call i32 @llvm.ctpop.i32(i32 %a), !noundef !0
ret i32 %x
}
!0 = !{}
