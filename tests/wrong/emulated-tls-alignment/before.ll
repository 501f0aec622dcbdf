target triple = "aarch64-unknown-linux-android21"
@t=thread_local global [32 x i8] zeroinitializer
define i64 @f(){
%p=call ptr @llvm.threadlocal.address.p0(ptr @t)
%i=ptrtoint ptr %p to i64
%r=and i64 %i,15
ret i64 %r
}
