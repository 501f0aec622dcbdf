target triple = "aarch64-unknown-linux-gnu"
@n = global i32 0
define void @sincos() nounwind noinline {
  store i32 1, ptr @n
  ret void
}
define double @f(double %x) nounwind "no-builtins" {
  %s = call double @llvm.sin.f64(double %x)
  %c = call double @llvm.cos.f64(double %x)
  %r = fsub double %s, %c
  ret double %r
}
