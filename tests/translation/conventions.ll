; Functions that are valid for AArch64 and for ARM alike.

%pair = type { i32, i64 }
%floats = type { float, float, float }
%large = type { [6 x i32] }

declare void @take_narrow(i8 signext, i16 zeroext)
declare signext i8 @give_narrow()
declare void @take_wide(i32, i64, i32)
declare void @take_floats(float, double, float)
declare void @take_homogeneous([3 x float], [2 x double])
declare void @take_vectors(<2 x i32>, <4 x i32>)
declare void @take_pointer(ptr)
declare void @take_large(i32, ptr byval(%large) align 4)
declare void @give_large(ptr sret(%large), i32)
declare void @take_many(i32, i32, i32, i32, i32, i32, i32, i32, i32, i32)
declare void @take_many_narrow([8 x i64], i8 signext, i16 zeroext)
declare i32 @take_any(i32, ...)
declare i32 @other(i32, i32)
declare fastcc i32 @fast(i32, double)
declare tailcc i32 @popping(i32, i32)
declare i32 @personality(...)
declare void @llvm.va_start(ptr)
declare void @llvm.va_end(ptr)
declare void @llvm.memcpy.p0.p0.i32(ptr, ptr, i32, i1)

; Integers

define i1 @bit(i1 %a, i1 %b) {
  %r = xor i1 %a, %b
  ret i1 %r
}

define i32 @narrow(i8 %a) {
  %r = zext i8 %a to i32
  ret i32 %r
}

define i17 @odd(i17 %a, i17 %b) {
  %r = lshr i17 %b, 3
  ret i17 %r
}

define i64 @wide(i32 %a, i64 %b) {
  %r = add i64 %b, 1
  ret i64 %r
}

define i128 @widest(i32 %a, i128 %b) {
  %r = xor i128 %b, 255
  ret i128 %r
}

define void @call_wide(i64 %a) {
  call void @take_wide(i32 1, i64 %a, i32 2)
  ret void
}

; Extensions

define i32 @extended_argument(i8 signext %a) {
  %r = sext i8 %a to i32
  ret i32 %r
}

define signext i8 @signed_result(i32 %a) {
  %r = trunc i32 %a to i8
  ret i8 %r
}

define zeroext i16 @unsigned_result(i32 %a) {
  %r = trunc i32 %a to i16
  ret i16 %r
}

define void @call_extended(i8 %a, i16 %b) {
  call void @take_narrow(i8 signext %a, i16 zeroext %b)
  ret void
}

define i32 @use_extended() {
  %a = call signext i8 @give_narrow()
  %r = sext i8 %a to i32
  ret i32 %r
}

; Aggregates, floats and vectors

define %pair @aggregate(i64 %a, i32 %b) {
  %half = insertvalue %pair poison, i32 %b, 0
  %r = insertvalue %pair %half, i64 %a, 1
  ret %pair %r
}

define i32 @array([3 x i32] %a) {
  %r = extractvalue [3 x i32] %a, 2
  ret i32 %r
}

define float @back_filled(float %a, double %b, float %c) {
  ret float %c
}

define void @call_floats(float %a, double %b) {
  call void @take_floats(float 1.0, double %b, float %a)
  ret void
}

define %floats @homogeneous(%floats %a) {
  %last = extractvalue %floats %a, 2
  %r = insertvalue %floats %a, float %last, 0
  ret %floats %r
}

define void @call_homogeneous([2 x double] %a, [3 x float] %b) {
  call void @take_homogeneous([3 x float] %b, [2 x double] %a)
  ret void
}

define double @homogeneous_on_stack([7 x double] %a, [2 x double] %b) {
  %r = extractvalue [2 x double] %b, 0
  ret double %r
}

define <4 x i32> @vector(<4 x i32> %a, <4 x i32> %b) {
  %r = sub <4 x i32> %a, %b
  ret <4 x i32> %r
}

define <4 x i8> @promoted_vector(<4 x i8> %a, <4 x i8> %b) {
  %r = sub <4 x i8> %a, %b
  ret <4 x i8> %r
}

define void @call_vectors(<4 x i32> %a, <2 x i32> %b) {
  call void @take_vectors(<2 x i32> %b, <4 x i32> %a)
  ret void
}

; Memory that the convention provides

define i32 @by_value(ptr byval(%large) align 4 %p) {
  %field = getelementptr inbounds i32, ptr %p, i32 5
  %r = load i32, ptr %field
  ret i32 %r
}

define void @call_by_value(ptr %p) {
  call void @take_large(i32 1, ptr byval(%large) align 4 %p)
  ret void
}

define void @returned_in_memory(ptr sret(%large) %p, i32 %a) {
  store i32 %a, ptr %p
  ret void
}

define i32 @call_returned_in_memory(i32 %a) {
  %p = alloca %large
  call void @give_large(ptr sret(%large) %p, i32 %a)
  %r = load i32, ptr %p
  ret i32 %r
}

define i32 @on_stack(i32, i32, i32, i32, i32, i32, i32, i32, i32 %a, i32 %b) {
  ret i32 %b
}

define i16 @narrow_on_stack([8 x i64], i8 %a, i16 %b) {
  ret i16 %b
}

define void @call_on_stack(i32 %a) {
  call void @take_many(i32 0, i32 1, i32 2, i32 3, i32 4, i32 5, i32 6, i32 7, i32 8, i32 %a)
  ret void
}

define void @call_narrow_on_stack(i8 %a, i16 %b) {
  call void @take_many_narrow([8 x i64] poison, i8 signext %a, i16 zeroext %b)
  ret void
}

; Other conventions, and other calls

define void @variadic(i32 %a, ...) {
  %list = alloca [4 x i64]
  call void @llvm.va_start(ptr %list)
  call void @take_pointer(ptr %list)
  call void @llvm.va_end(ptr %list)
  ret void
}

define i32 @call_variadic(i32 %a, double %b) {
  %r = call i32 (i32, ...) @take_any(i32 1, double %b, i32 %a)
  ret i32 %r
}

define fastcc i32 @call_fast(double %a, i32 %b) {
  %r = call fastcc i32 @fast(i32 %b, double %a)
  ret i32 %r
}

define tailcc i32 @guaranteed_tail_call(i32, i32, i32, i32, i32, i32, i32, i32, i32 %a, i32 %b) {
  %r = musttail call tailcc i32 @popping(i32 %b, i32 %a)
  ret i32 %r
}

define i32 @tail_call(i32 %a, i32 %b) {
  %r = tail call i32 @other(i32 %b, i32 %a)
  ret i32 %r
}

define i32 @indirect_call(i32 %a, ptr %callee) {
  %r = call i32 %callee(i32 %a)
  ret i32 %r
}

; Control

define i32 @sparse_switch(i32 %a, i32 %b) {
  switch i32 %a, label %none [
    i32 7, label %seven
    i32 100, label %hundred
  ]
seven:
  ret i32 %b
hundred:
  ret i32 55
none:
  ret i32 0
}

define i32 @dense_switch(i32 %a) {
  switch i32 %a, label %none [
    i32 0, label %zero
    i32 1, label %one
    i32 2, label %two
    i32 3, label %three
    i32 4, label %one
  ]
zero:
  ret i32 11
one:
  ret i32 25
two:
  ret i32 32
three:
  ret i32 47
none:
  ret i32 0
}

define i32 @unwinding(i32 %a) personality ptr @personality {
  %r = invoke i32 @other(i32 %a, i32 9) to label %done unwind label %pad
done:
  ret i32 %r
pad:
  %caught = landingpad { ptr, i32 } catch ptr null
  %selector = extractvalue { ptr, i32 } %caught, 1
  ret i32 %selector
}

; Effects

define i32 @acquire(ptr %p) {
  %r = load atomic i32, ptr %p acquire, align 4
  ret i32 %r
}

define void @release(ptr %p, i32 %a) {
  store atomic i32 %a, ptr %p release, align 4
  ret void
}

define void @barrier() {
  fence seq_cst
  ret void
}

define i32 @exchange(ptr %p, i32 %a) {
  %r = atomicrmw add ptr %p, i32 %a seq_cst
  ret i32 %r
}

define i32 @assembly(i32 %a, i32 %b) {
  %r = call i32 asm sideeffect "sub $0, $1, $2", "=r,r,r,~{memory}"(i32 %a, i32 %b)
  ret i32 %r
}

define void @short_copy(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i32(ptr align 4 %to, ptr align 4 %from, i32 6, i1 false)
  ret void
}

define void @long_copy(ptr %to, ptr %from, i32 %length) {
  call void @llvm.memcpy.p0.p0.i32(ptr %to, ptr %from, i32 %length, i1 false)
  ret void
}

define void @protected() sspreq {
  %buffer = alloca [16 x i8]
  call void @take_pointer(ptr %buffer)
  ret void
}
