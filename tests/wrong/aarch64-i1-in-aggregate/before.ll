target triple = "aarch64-unknown-linux-gnu"
define i32 @f({i1,i32} %a){
%x=extractvalue {i1,i32} %a,0
%z=zext i1 %x to i32
ret i32 %z
}
attributes #9 = {"target-features"="+neon,+vfp3,+d32"}
