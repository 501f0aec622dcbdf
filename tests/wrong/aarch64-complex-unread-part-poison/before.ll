target triple = "aarch64-unknown-linux-gnu"
define <2 x float> @f(<2 x float> %s, float %a, <2 x float> %b) #0 {
%x = insertelement <2 x float> poison, float %a, i32 0
%r = call <2 x float> @llvm.aarch64.neon.vcmla.rot0.v2f32(<2 x float> %s, <2 x float> %x, <2 x float> %b)
ret <2 x float> %r
}

attributes #0 = { nounwind "target-features"="+neon,+fullfp16,+fp16fml,+i8mm,+sm4,+complxnum" }
