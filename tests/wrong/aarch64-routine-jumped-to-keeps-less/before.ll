target triple = "aarch64-unknown-linux-gnu"
define preserve_mostcc double @f(double %x, double %y) nounwind {
  %q = frem double %x, %y
  ret double %q
}
