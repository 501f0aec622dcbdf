target triple = "aarch64-linux-gnu"
declare double @sqrt(double) #0 memory(none)
define double @f(double %p) {
  %r = call double @sqrt(double %p)
  ret double %r
}
attributes #0 = { memory(readwrite) }
