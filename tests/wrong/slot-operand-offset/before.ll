target triple = "aarch64-unknown-linux-gnu"
define i64 @f(i64 %x) nounwind "target-cpu"="cortex-a55" {
 %d = sdiv i64 1000, %x
 %w = mul i64 %d, %d
 ret i64 %w
}
