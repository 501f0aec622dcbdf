target triple = "aarch64-unknown-linux-gnu"
define internal double @fmod(double %a,double %b){
ret double 42.0
}
define double @f(double %a,double %b){
%r=frem double %a,%b
ret double %r
}
