target triple = "arm64-apple-macosx"
define aarch64_vector_pcs i64 @f(i64 %a,i128 %v){
%r=trunc i128 %v to i64
ret i64 %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
