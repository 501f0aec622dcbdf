target triple = "aarch64-linux-gnu"
declare void @g()
define void @f() "aarch64_preserves_za" "target-features"="+sme" {
  call void @g()
  ret void
}
