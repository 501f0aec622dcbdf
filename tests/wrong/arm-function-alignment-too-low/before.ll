target triple = "armv7-unknown-linux-gnueabi"
define void @t() nounwind "target-features"="+thumb-mode" {
 ret void
}
define i32 @f(i32 %x) nounwind {
 %y = add i32 %x, 1
 ret i32 %y
}
