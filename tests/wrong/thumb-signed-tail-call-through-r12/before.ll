target triple = "thumbv8.1m.main-none-eabi"
define void @f(ptr %p) "sign-return-address"="all" "target-features"="+pacbti" {
  tail call void %p(i32 1, i32 2, i32 3, i32 4)
  ret void
}
