target triple = "armv7-unknown-linux-gnueabihf"

declare void @g(ptr byval({ i16, i16 }) align 4)

define void @f(ptr %p, i16 %z) nounwind {
  %v = insertvalue { i16, i16 } poison, i16 %z, 1
  store { i16, i16 } %v, ptr %p, align 4
  call void @g(ptr byval({ i16, i16 }) align 4 %p)
  ret void
}
