target triple = "thumbv7em-apple-darwin"
define i32 @f(float %x, i32 %n) #0 {
 ret i32 %n
}
attributes #0 = { nounwind "target-cpu"="cortex-m4" }
