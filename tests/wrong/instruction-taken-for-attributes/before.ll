target triple = "aarch64-unknown-linux-gnu"
define i1 @f(i32 %x){
call void @g() freeze i1 true
icmp eq i32 %x,0
ret i1 %1
}
declare void @g()
