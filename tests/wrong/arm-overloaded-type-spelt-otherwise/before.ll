target triple = "armv7a-unknown-linux-gnueabihf"
define <4 x float> @f(<4 x float> %a, <4 x float> %b, <4 x i32> %c, ptr %p) #0 {
%i = call <4 x i32> @llvm.arm.neon.vabds.v4i32(<4 x i32> %c, <4 x i32> zeroinitializer)
store <4 x i32> %i, ptr %p
%r = call <4 x float > @llvm.arm.neon.vabds.v4f32(<4 x float> %a, <4 x float> %b)
ret <4 x float> %r
}

attributes #0 = { nounwind "target-features"="+neon" }
