target triple = "aarch64-unknown-linux-gnu"
declare void @g(ptr)
declare void @llvm.lifetime.start.p0(i64,ptr)
declare void @llvm.lifetime.end.p0(i64,ptr)
define i32 @f(i1 %c,i32 %x){
 %a=alloca i64
 %b=alloca i64
 %k=alloca i64
 call void @llvm.lifetime.start.p0(i64 8,ptr %a)
 call void @g(ptr %a)
 call void @llvm.lifetime.end.p0(i64 8,ptr %a)
 call void @llvm.lifetime.start.p0(i64 8,ptr %k)
 call void @g(ptr %k)
 %p=select i1 %c,ptr %a,ptr %b
 call void @llvm.lifetime.start.p0(i64 8,ptr %p)
 call void @g(ptr %p)
 call void @llvm.lifetime.end.p0(i64 8,ptr %p)
 %v=load i32,ptr %k
 call void @llvm.lifetime.end.p0(i64 8,ptr %k)
 ret i32 %v
}
