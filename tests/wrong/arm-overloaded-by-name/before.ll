target triple = "armv7-unknown-linux-gnueabihf"
define <2 x float> @f(<2 x float> %a,<2 x float> %b,<2 x i32> %c,ptr %p) #9 {
%i=call <2 x i32> @llvm.arm.neon.vmaxs.v2i32(<2 x i32> %c,<2 x i32> zeroinitializer)
store <2 x i32> %i,ptr %p
%r=call <2 x float> @llvm.arm.neon.vmaxs(<2 x float> %a,<2 x float> %b)
ret <2 x float> %r
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
