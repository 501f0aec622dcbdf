target triple = "arm-unknown-linux-gnueabihf"
define i32 @f(float %x, i32 %n) #0 {
 ret i32 %n
}
attributes #0 = { nounwind "target-features"="+armv8-a" }
