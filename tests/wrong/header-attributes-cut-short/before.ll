target triple = "aarch64-unknown-linux-gnu"
define double @f(double %x) {
  %r = call double @sqrt(double %x)
  ret double %r
}
declare double @sqrt(double) memory(none) align(4) nobuiltin
