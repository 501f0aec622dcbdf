target triple = "armv7-unknown-linux-gnueabihf"
define i32 @f(ptr %l) nounwind {
 %r = va_arg ptr %l, i20
 %z = zext i20 %r to i32
 %s = lshr i32 %z, 16
 ret i32 %s
}
