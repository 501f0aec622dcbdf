target triple = "armv8a-unknown-linux-gnueabihf"
define void @f(<4 x bfloat> %a, <4 x bfloat> %b, ptr %p) #0 {
 store <4 x bfloat> %b, ptr %p
 ret void
}
attributes #0 = { nounwind "target-features"="+neon,+fullfp16" }
