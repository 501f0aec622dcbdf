target triple = "aarch64-unknown-linux-gnu"
define <4 x float> @f(<4 x float> %s, <4 x half> %a, <4 x half> %b) #0 {
%x = shufflevector <4 x half> %a, <4 x half> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 poison, i32 poison, i32 poison, i32 poison>
%y = shufflevector <4 x half> %b, <4 x half> poison, <8 x i32> <i32 0, i32 1, i32 2, i32 3, i32 poison, i32 poison, i32 poison, i32 poison>
%r = call <4 x float> @llvm.aarch64.neon.fmlal.v4f32.v8f16(<4 x float> %s, <8 x half> %x, <8 x half> %y)
ret <4 x float> %r
}

attributes #0 = { nounwind "target-features"="+neon,+fullfp16,+fp16fml,+i8mm,+sm4,+complxnum" }
