target triple = "armv7-unknown-linux-gnueabihf"
define i32 @f(i32 %a, ptr byval([2 x i32]) alignstack(8) %p, i32 %c){ ret i32 %c}
