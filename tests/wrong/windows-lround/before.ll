target triple = "aarch64-pc-windows-msvc"
define i64 @f(double %a){
%r=call i64 @llvm.lround.i64.f64(double %a)
ret i64 %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
