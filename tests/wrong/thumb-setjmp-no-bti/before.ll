target triple = "thumbv8.1m.main-unknown-none-eabi"
declare i32 @setjmp(ptr) returns_twice
define i32 @f(ptr %p) "branch-target-enforcement" "target-features"="+pacbti" {
 %r=call i32 @setjmp(ptr %p) returns_twice
 ret i32 %r
}
