target triple = "thumbv7k-apple-watchos"
define <4 x float> @f(i32 %a, i32 %b, i32 %c, i32 %d, i32 %e, <4 x float> %p, <4 x float> %q, <4 x float> %r, <8 x float> %v) nounwind "target-features"="+neon" {
  %h = shufflevector <8 x float> %v, <8 x float> poison, <4 x i32> <i32 4, i32 5, i32 6, i32 7>
  ret <4 x float> %h
}
