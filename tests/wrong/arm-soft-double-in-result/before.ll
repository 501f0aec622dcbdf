target triple = "armv7-unknown-linux-gnueabi"
define double @f() "target-cpu"="arm1176jz-s" "target-features"="+soft-float" {
%r=call {i32,double} @g()
%d=extractvalue {i32,double} %r,1
ret double %d
}
declare {i32,double} @g()
