target triple = "aarch64-unknown-linux-gnu"
define i64 @f(i64 %a,i64 %b) "target-features"="-fp-armv8" {
%x=bitcast i64 %a to double
%y=bitcast i64 %b to double
%z=fadd double %x,%y
%r=bitcast double %z to i64
ret i64 %r
}
