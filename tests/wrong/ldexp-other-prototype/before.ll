target triple = "aarch64-linux-gnu"
declare double @ldexp(double,i8 zeroext) memory(none)
define double @f(double %x){
%r=call double @ldexp(double 1.0,i8 zeroext 255)
ret double %r
}
