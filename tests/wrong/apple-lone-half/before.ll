target triple = "arm64-apple-macosx"
define half @f(double,double,double,double,double,double,double,double,half %a,<1 x half> %v){
%r=bitcast <1 x half> %v to half
ret half %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
