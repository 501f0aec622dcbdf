target triple = "arm64-apple-macosx"
define fp128 @f(fp128 %a){
%r=call fp128 @llvm.sqrt.f128(fp128 %a)
ret fp128 %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
