target triple = "aarch64-linux-gnu"
declare ptr @g(ptr)
define i32 @f(ptr %q, i32 %x){
 %a = alloca i32
 %p = call ptr @g(ptr %a)
 %m = sdiv i32 1000, %x
 store i32 %m, ptr %p
 %v = load i32, ptr %a
 ret i32 %v
}
