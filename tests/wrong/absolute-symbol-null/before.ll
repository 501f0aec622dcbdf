target triple = "aarch64-unknown-linux-gnu"
@g=external global i8, !absolute_symbol !0
define i1 @f(){
%r=icmp eq ptr @g,null
ret i1 %r
}
!0=!{i64 0,i64 256}
