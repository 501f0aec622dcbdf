target triple = "aarch64-unknown-linux-gnu"
define i64 @f(ptr %p) nounwind {
  %r = call i64 asm sideeffect "mov $0, #0\0Aldr $0, $1", "=&r,*m"(ptr elementtype(i64) %p)
  ret i64 %r
}
