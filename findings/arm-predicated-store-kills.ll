; A predicated store keeps its `killed` flag, though the register still holds the value of the other path.
; llc: -mtriple=armv7a-linux-gnueabihf -O2
; pass: if-converter
; refuted: malformed
define i32 @f(ptr %p, i32 %at, i32 %end, ptr %data) {
entry:
  %more = icmp slt i32 %at, %end
  br i1 %more, label %read, label %done

read:
  %next = add i32 %at, 1
  store i32 %next, ptr %p
  %place = getelementptr i8, ptr %data, i32 %at
  %byte = load i8, ptr %place
  %wide = zext i8 %byte to i32
  br label %done

done:
  %got = phi i32 [ %wide, %read ], [ 0, %entry ]
  %kept = load volatile i32, ptr %p
  %product = mul i32 %kept, %end
  %sum = add i32 %got, %product
  ret i32 %sum
}
