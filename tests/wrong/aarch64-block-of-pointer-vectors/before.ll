target triple = "aarch64-unknown-linux-gnu"
define i64 @f(double,double,double,double,double,double,double,[1 x {<2 x ptr>,<2 x i64>}] %v){
%a=extractvalue [1 x {<2 x ptr>,<2 x i64>}] %v,0,1
%e=extractelement <2 x i64> %a,i32 0
ret i64 %e
}
