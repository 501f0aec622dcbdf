target triple = "armv7-unknown-linux-gnueabihf"
define  float @f(float %a, float %b) #0 {
  ret float %b
}
attributes #0 = { "target-features"="+v7,+vfp3d16,+thumb2,-neon" }
