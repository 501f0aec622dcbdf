target triple = "aarch64-unknown-linux-gnu"
define void @f(ptr %p,ptr %q){
e:
br label %l
l:
%i=phi i64 [0,%e],[%n,%l]
call void @llvm.experimental.noalias.scope.decl(metadata !0)
%a=getelementptr i32,ptr %q,i64 %i
%b=getelementptr i32,ptr %p,i64 %i
%v=load i32,ptr %a,!noalias !0
store i32 %v,ptr %b,!alias.scope !0
%n=add i64 %i,1
%c=icmp eq i64 %n,2
br i1 %c,label %x,label %l
x:
ret void
}
declare void @llvm.experimental.noalias.scope.decl(metadata)
!0=!{!1}
!1=distinct !{!1,!2}
!2=distinct !{!2}
