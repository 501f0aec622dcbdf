target triple = "armv7-unknown-linux-gnueabihf"
define i32 @f(double,double,double,double,double,double,double,[2 x <2 x ptr>] %v) "target-features"="+vfp3,+neon"{
%a=extractvalue [2 x <2 x ptr>] %v,0
%e=extractelement <2 x ptr> %a,i32 0
%r=ptrtoint ptr %e to i32
ret i32 %r
}
