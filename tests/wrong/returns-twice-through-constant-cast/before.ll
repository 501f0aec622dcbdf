target triple = "aarch64-unknown-linux-gnu"
@b = external global [64 x i64]
declare i32 @_setjmp(ptr) returns_twice
declare i64 @get()
declare void @jump(i64)
define i64 @f(i64 %a) nounwind {
  call void asm sideeffect "", "~{x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{x18},~{x19},~{x20},~{x21},~{x22},~{x23},~{x24},~{x25},~{x26},~{x27},~{x28},~{fp},~{lr}"()
  %r = call i32 bitcast (ptr @_setjmp to ptr)(ptr @b)
  %first = icmp eq i32 %r, 0
  br i1 %first, label %go, label %back
go:
  %v = call i64 @get()
  call void asm sideeffect "", "~{x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{x18},~{x19},~{x20},~{x21},~{x22},~{x23},~{x24},~{x25},~{x26},~{x27},~{x28},~{fp},~{lr}"()
  call void @jump(i64 %v)
  ret i64 0
back:
  call void asm sideeffect "", "~{x0},~{x1},~{x2},~{x3},~{x4},~{x5},~{x6},~{x7},~{x8},~{x9},~{x10},~{x11},~{x12},~{x13},~{x14},~{x15},~{x16},~{x17},~{x18},~{x19},~{x20},~{x21},~{x22},~{x23},~{x24},~{x25},~{x26},~{x27},~{x28},~{fp},~{lr}"()
  ret i64 %a
}
