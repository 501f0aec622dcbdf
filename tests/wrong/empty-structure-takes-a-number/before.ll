target triple = "aarch64-unknown-linux-gnu"
declare {} @g()
define i32 @f(i32 %a, i32 %b) {
e:
 call {} @g()
 add i32 %a, %b
 sub i32 %a, %b
 ret i32 %1
}
