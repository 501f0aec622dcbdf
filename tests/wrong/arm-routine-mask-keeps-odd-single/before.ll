target triple = "armv7-unknown-linux-gnueabihf"
define float @f(float %x, float %y) nounwind "target-features"="+neon" {
  %s = call float @llvm.sin.f32(float %x)
  %r = fadd float %s, %y
  ret float %r
}
