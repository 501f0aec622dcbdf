target triple = "aarch64-unknown-linux-gnu"
declare <2 x float> @llvm.aarch64.neon.addp.v2f32(<2 x float>,<2 x float>)
define <2 x float> @f(<2 x float> %a,<2 x float> %b) {
%r=call <2 x float> @llvm.aarch64.neon.addp.v2f32(<2 x float> %a,<2 x float> %b)
ret <2 x float> %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
