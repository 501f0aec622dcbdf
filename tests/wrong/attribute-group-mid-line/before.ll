target triple = "aarch64-unknown-linux-gnu"
declare double @sqrt(double) memory(none)
define double @f(double %x) {
 %r = call double @sqrt(double %x) #1
 ret double %r
}
attributes #0 = { nounwind } attributes #1 = { nobuiltin }
