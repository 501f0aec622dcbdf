target triple = "aarch64-linux-gnu"
@fabs = internal alias double(double), ptr @h
define internal double @h(double %x){ ret double 1.0}
define double @f(double %x){ %r = call double @fabs(double %x) memory(none)
ret double %r}
