target triple = "aarch64-unknown-linux-gnu"
define i64 @f(i64 %x) nounwind {
 %a = alloca i64
 store i64 %x, ptr %a
 %r = call i64 asm sideeffect "stp xzr, xzr, [sp, #-16]!\0Aldr $0, [$1]\0Aadd sp, sp, #16", "=r,r,~{memory}"(ptr %a)
 ret i64 %r
}
