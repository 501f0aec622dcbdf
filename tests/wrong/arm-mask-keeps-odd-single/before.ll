target triple = "armv7-unknown-linux-gnueabihf"
declare void @g()
define float @f(float %a, float %b) "target-features"="+neon" {
  call void @g()
  ret float %b
}
