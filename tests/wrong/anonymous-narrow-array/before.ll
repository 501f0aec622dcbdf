target triple = "arm64-apple-macos13"
declare void @g(i32, ...)
define void @f(i32 %a, i32 %b) {
 %x = insertvalue [2 x i32] poison, i32 %a, 0
 %y = insertvalue [2 x i32] %x, i32 %b, 1
 call void (i32, ...) @g(i32 0, [2 x i32] %y)
 ret void
}
