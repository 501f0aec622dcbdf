target triple = "aarch64-linux-gnu"
declare ptr @g()
define i32 @f(ptr %q, i32 %x){
 %p = call ptr @g()
 store i32 %x, ptr %p
 %v = load i32, ptr %q
 ret i32 %v
}
