target triple = "aarch64-pc-windows-msvc"
declare void @g(ptr)
define void @f(i64 %n)  { %p = alloca i8, i64 %n
call void @g(ptr %p)
ret void}
