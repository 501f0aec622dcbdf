target triple = "armv7-unknown-linux-gnueabihf"
define double @f(i64 %x) nounwind {
 %r = sitofp i64 %x to double
 ret double %r
}
