target triple = "aarch64-linux-gnu"
@t = constant [2 x ptr] [ptr blockaddress(@f, %a), ptr blockaddress(@f, %b)]
define i32 @f(ptr %p, i1 %k) {
e:
  br i1 %k, label %c, label %go
go:
  indirectbr ptr %p, [label %a, label %b]
a:
  ret i32 1
b:
  ret i32 2
c:
  ret i32 7
}
