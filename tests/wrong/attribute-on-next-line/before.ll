target triple = "aarch64-linux-gnu"
declare double @sqrt(double) memory(none)
    nobuiltin
define double @f(double %p) {
  %r = call double @sqrt(double %p)
  ret double %r
}
