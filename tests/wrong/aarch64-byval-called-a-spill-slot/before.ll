target triple = "aarch64-unknown-linux-gnu"
declare ptr @id(ptr)
define i64 @f(ptr byval(i64) align 8 %p, i64 %n) nounwind {
e:
 %q = call ptr @id(ptr %p)
 br label %l
l:
 %i = phi i64 [%n, %e], [%j, %l]
 %s = phi i64 [0, %e], [%t, %l]
 store i64 %i, ptr %q
 %x = load i64, ptr %p
 %t = add i64 %s, %x
 %j = sub i64 %i, 1
 %c = icmp eq i64 %j, 0
 br i1 %c, label %r, label %l
r:
 ret i64 %t
}
