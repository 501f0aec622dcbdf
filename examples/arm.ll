target triple = "armv7a-unknown-linux-gnueabihf"

; A loop with a load and a call. Each step of its compile is right.
define i32 @hash(ptr %words, i32 %count) {
entry:
  br label %loop

loop:
  %index = phi i32 [ 0, %entry ], [ %next, %loop ]
  %state = phi i32 [ 1, %entry ], [ %mixed, %loop ]
  %address = getelementptr i32, ptr %words, i32 %index
  %word = load i32, ptr %address
  %mixed = call i32 @mix(i32 %state, i32 %word)
  %next = add i32 %index, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %loop, label %done

done:
  ret i32 %mixed
}

; A negative %y sets the whole high half. llc 22 selects PKHTB, which takes that half from %x alone.
define i32 @pack(i32 %x, i32 %y) {
  %high = and i32 %x, -65536
  %shifted = ashr i32 %y, 22
  %packed = or i32 %high, %shifted
  ret i32 %packed
}

declare i32 @mix(i32, i32)
