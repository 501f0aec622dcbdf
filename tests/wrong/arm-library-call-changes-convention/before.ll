target triple = "armv7-unknown-linux-gnueabihf"
declare arm_aapcscc double @sin(double) nounwind memory(none)
define double @f(double %a) "target-features"="+vfp3" {
%r=call arm_aapcscc double @sin(double %a)
%s=fadd double %r,%a
ret double %s
}
