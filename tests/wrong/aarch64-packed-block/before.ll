target triple = "aarch64-unknown-linux-gnu"
define i32 @f(double,double,double,double,double,double,double,double,float,[1 x <{<4 x i32>}>] %v){
%a=extractvalue [1 x <{<4 x i32>}>] %v,0,0
%e=extractelement <4 x i32> %a,i32 0
ret i32 %e
}
