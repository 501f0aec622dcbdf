target triple = "aarch64-unknown-linux-gnu"
define i32 @f(ptr noalias %a, ptr %b, i1 %c) {
e:
 br i1 %c, label %x, label %j
x:
 call void @g()
 br label %j
j:
 %q = phi ptr [ %a, %x ],
             [ %b, %e ]
 store i32 1, ptr %q
 %r = load i32, ptr %b
 ret i32 %r
}
declare void @g()
