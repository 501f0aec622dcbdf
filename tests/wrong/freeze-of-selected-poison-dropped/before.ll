target triple = "aarch64-linux-gnu"
define void @f(ptr %p, ptr %q, i1 %c) {
%s = select i1 %c, i32 poison, i32 poison
%f = freeze i32 %s
store i32 %f, ptr %p
store i32 %f, ptr %q
ret void
}

