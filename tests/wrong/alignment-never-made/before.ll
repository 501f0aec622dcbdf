target triple = "aarch64-unknown-linux-gnu"
declare void @g(ptr,ptr)
define void @f() "no-realign-stack" {
 %a = alloca [64 x i8], align 16
 %p = getelementptr i8, ptr %a, i64 32
 call void @g(ptr %a, ptr %p)
 ret void
}
