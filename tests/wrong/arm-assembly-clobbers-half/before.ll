target triple = "armv7-unknown-linux-gnueabihf"
define float @f(float %a, float %b) "target-features"="+neon" {
  call void asm sideeffect "vmov.i32 d0, #0", "~{d0}"()
  ret float %b
}
