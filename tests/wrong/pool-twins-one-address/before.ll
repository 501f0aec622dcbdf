target triple = "aarch64-unknown-linux-gnu"
define i64 @f(i64 %x) nounwind {
 ret i64 %x
}
