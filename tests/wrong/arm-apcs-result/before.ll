target triple = "armv7-apple-ios"
define {i32,double} @f(i32 %a, double %d){ %x = insertvalue {i32,double} poison, i32 %a, 0
%y = insertvalue {i32,double} %x, double %d, 1
ret {i32,double} %y}
