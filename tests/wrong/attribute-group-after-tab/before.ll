target triple = "aarch64-linux-gnu"
declare float @sqrtf(float) memory(none)
define float @f(float %x) {
 %r = call float @sqrtf(float %x) #0
 ret float %r
}
attributes	#0 = { nobuiltin }
