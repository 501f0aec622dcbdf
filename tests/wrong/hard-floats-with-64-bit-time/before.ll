target triple = "armv7-unknown-linux-gnueabihft64"
define  float @f(float %a, float %b) #0 {
  ret float %b
}
attributes #0 = { "target-features"="+vfp2,+vfp3,+neon" }
