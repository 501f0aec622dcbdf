target triple = "aarch64-unknown-linux-gnu"
define float @f(float %a, float %b, float %c, ptr %p) #0 {
%m = fmul nnan contract float %a, %b
%z = freeze float %m
store float %z, ptr %p
%r = fadd contract float %z, %c
ret float %r
}

attributes #0 = { nounwind "target-features"="+neon,+fullfp16,+fp16fml,+i8mm,+sm4,+complxnum" }
