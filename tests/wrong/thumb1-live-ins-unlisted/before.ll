target triple = "thumbv6m-unknown-none-eabi"
define i32 @f(i32 %a, i32 %b, i32 %c, i32 %d) nounwind {
 call void asm sideeffect "", "~{r8},~{r9},~{r10},~{r11}"()
 %x = add i32 %a, %b
 %y = add i32 %c, %d
 %z = add i32 %x, %y
 ret i32 %z
}
