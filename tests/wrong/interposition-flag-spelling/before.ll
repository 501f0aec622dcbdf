target triple = "aarch64-unknown-linux-gnu"
define i32 @f(){
%r=load i32,ptr @g
ret i32 %r
}
@g=constant i32 0
!llvm.module.flags=!{!0}
!0=!{i32 1,!"SemanticInterposition",i64 1}
