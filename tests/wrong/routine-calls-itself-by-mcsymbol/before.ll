target triple = "aarch64-unknown-linux-gnu"
define double @floor(double %x) nounwind {
  %r = call double @llvm.floor.f64(double %x)
  ret double %r
}
