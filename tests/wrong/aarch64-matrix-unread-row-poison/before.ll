target triple = "aarch64-unknown-linux-gnu"
define i32 @f(<8 x i8> %a, <16 x i8> %b) #0 {
%x = shufflevector <8 x i8> %a, <8 x i8> poison, <16 x i32> <i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison, i32 poison>
%r = call <4 x i32> @llvm.aarch64.neon.ummla.v4i32.v16i8(<4 x i32> zeroinitializer, <16 x i8> %x, <16 x i8> %b)
%e = extractelement <4 x i32> %r, i32 0
ret i32 %e
}

attributes #0 = { nounwind "target-features"="+neon,+fullfp16,+fp16fml,+i8mm,+sm4,+complxnum" }
