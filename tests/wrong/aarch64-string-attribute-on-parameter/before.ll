target triple = "aarch64-unknown-linux-gnu"
define i32 @f(i8 "zeroext" %x) {
  %q = zext i8 %x to i32
  ret i32 %q
}
