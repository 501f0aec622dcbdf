target triple = "aarch64-unknown-linux-gnu"
define i32 @f(ptr %p, i64 %i) nounwind {
 %k = and i64 %i, 1
 %j = add i64 %k, 1
 %q = getelementptr i8, ptr %p, i64 %j
 %old = load i8, ptr %q
 store i8 5, ptr %q
 %v = load i8, ptr %p, align 4, !invariant.load !0
 %s = add i8 %v, %old
 %r = zext i8 %s to i32
 ret i32 %r
}
!0 = !{}
