target triple = "aarch64-unknown-linux-gnu"
define i32 @f(<4 x i32> %a, <4 x i32> %b, i64 %i) nounwind "target-cpu"="cortex-a55" {
 %v = mul <4 x i32> %a, %b
 %u = mul <4 x i32> %v, %b
 %e = extractelement <4 x i32> %u, i64 %i
 %w = mul i32 %e, %e
 %r = mul i32 %w, %e
 ret i32 %r
}
