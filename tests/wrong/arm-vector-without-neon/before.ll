target triple = "armv7-unknown-linux-gnueabi"
define i32 @f(i32 %a,<2 x i32> %v) "target-features"="-neon" {
%r=extractelement <2 x i32> %v,i32 0
ret i32 %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
