target triple = "aarch64-linux-gnu"
define zeroext i1 @f(float %x) "denormal-fp-math"="preserve-sign,preserve-sign" {
 %r = call i1 @llvm.is.fpclass.f32(float %x, i32 96)
 ret i1 %r
}
