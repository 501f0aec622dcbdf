target triple = "armv7-unknown-linux-gnueabi"
define {i32,double,i32} @f(i32 %a) "target-features"="+vfp3" {
%r=insertvalue {i32,double,i32} zeroinitializer,i32 %a,2
ret {i32,double,i32} %r
}
