target triple = "thumbv7em-unknown-none-eabi"
define fastcc float @f(float %a, float %b) #0 {
  ret float %b
}
attributes #0 = { "target-cpu"="cortex-m4" }
