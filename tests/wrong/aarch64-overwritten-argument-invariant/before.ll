target triple = "aarch64-linux-gnu"
declare void @g([8 x i64],i64,i64,i64,i64)
define void @f([8 x i64] %z,i64 %a0,i64 %a1,i64 %a2,i64 %a3){
 tail call void @g([8 x i64] %z,i64 %a3,i64 %a2,i64 %a1,i64 %a0)
 ret void
}
