target triple = "aarch64-unknown-linux-gnu"
@g=external addrspace(1) global i8
define i1 @f(){
%r=icmp eq ptr addrspace(1) @g,null
ret i1 %r
}
