target triple = "aarch64-unknown-linux-gnu"
@g = constant i32 5
define i32 @f() {
  %l = load i32, ptr @g, align 4
  ret i32 %l
}
!llvm.module.flags = !{!0}
!llvm.module.flags = !{!1}
!0 = !{i32 1, !"SemanticInterposition", i32 1}
!1 = !{i32 1, !"wchar_size", i32 4}
