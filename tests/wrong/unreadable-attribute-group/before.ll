target triple = "aarch64-unknown-linux-gnu"
define double @f(double %x) {
  %r = call double @sqrt(double %x)
  ret double %r
}
declare double @sqrt(double) memory(none) #0
attributes #0 = { nobuiltin "k"="\FF" }
