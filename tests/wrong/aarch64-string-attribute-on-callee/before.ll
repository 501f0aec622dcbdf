target triple = "aarch64-unknown-linux-gnu"
declare double @sqrt(double) "readnone"
define double @f(double %x) nounwind {
  %q = call double @sqrt(double %x)
  ret double %q
}
