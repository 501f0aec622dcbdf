target triple = "aarch64-unknown-linux-gnu"
@g=constant i32 5
define i32 @f(){
%r=load i32,ptr @g
ret i32 %r
}
!llvm.module.flags=!{!0}
!0=!{i32 1,!"SemanticInterposition",i32 1}
