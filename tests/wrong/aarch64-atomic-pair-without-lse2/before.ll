target triple = "aarch64-unknown-linux-gnu"
define void @f(ptr %p,i128 %v) "target-cpu"="cortex-a53" {
store atomic i128 %v, ptr %p monotonic, align 16
ret void
}
