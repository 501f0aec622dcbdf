target triple = "aarch64-unknown-linux-gnu"
define <4 x i32> @f(<4 x i32> %a, <4 x i32> %b, i32 %c) #0 {
%x = insertelement <4 x i32> poison, i32 %c, i32 3
%r = call <4 x i32> @llvm.aarch64.crypto.sm3ss1(<4 x i32> %a, <4 x i32> %b, <4 x i32> %x)
ret <4 x i32> %r
}

attributes #0 = { nounwind "target-features"="+neon,+fullfp16,+fp16fml,+i8mm,+sm4,+complxnum" }
