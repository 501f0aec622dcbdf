target triple = "armv7-unknown-linux-gnueabihf"
declare float @g()
define float @f(float %a, float %b) "target-features"="+neon" {
  %r = call float @g()
  %s = fadd float %r, %b
  ret float %s
}
