target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
target triple = "aarch64-unknown-linux-gnu"

@__stack_chk_guard = external global ptr

; Function Attrs: sspreq
define void @f(i1 %c) #0 {
  %StackGuardSlot = alloca ptr, align 8
  %1 = call ptr @llvm.stackguard()
  call void @llvm.stackprotector(ptr %1, ptr %StackGuardSlot)
  %b = alloca [16 x i8], align 4
  call void @g(ptr %b)
  br i1 %c, label %x, label %y

x:                                                ; preds = %0
  call void @__stack_chk_fail()
  unreachable

y:                                                ; preds = %0
  ret void
}

declare void @g(ptr)

declare void @__stack_chk_fail()

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare ptr @llvm.stackguard() #1

; Function Attrs: nocallback nofree nosync nounwind willreturn
declare void @llvm.stackprotector(ptr, ptr) #1

attributes #0 = { sspreq }
attributes #1 = { nocallback nofree nosync nounwind willreturn }
