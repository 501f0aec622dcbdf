target triple = "aarch64-linux-gnu"
define i32 @f(ptr byval([4 x i32]) %p, i32 %x, i64 %i){
 %m = sdiv i32 1000, %x
 %k = getelementptr i32, ptr %p, i64 %i
 store i32 %m, ptr %k
 %v = load i32, ptr %p
 ret i32 %v
}
