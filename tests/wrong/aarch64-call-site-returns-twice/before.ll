target triple = "aarch64-linux-gnu"
declare i32 @g(ptr)
define i32 @f(ptr %p) "branch-target-enforcement" {
 %r=call i32 @g(ptr %p) returns_twice
 ret i32 %r
}
