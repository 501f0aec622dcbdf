target triple = "aarch64-unknown-linux-gnu"
define bfloat @f(bfloat %a, bfloat %b, bfloat %c) #0 {
  %r = call bfloat @llvm.fmuladd.bf16(bfloat %a, bfloat %b, bfloat %c)
  ret bfloat %r
}
declare bfloat @llvm.fmuladd.bf16(bfloat, bfloat, bfloat)
attributes #0 = { "target-features"="+fullfp16" }
