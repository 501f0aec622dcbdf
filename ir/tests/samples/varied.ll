; One of most things that a function can have.
target triple = "aarch64-unknown-linux-gnu"

%pair = type { i32, <2 x float> }

@table = constant [2 x i16] [i16 1, i16 -2]

declare i32 @callee(ptr, ...)
declare i32 @personality(...)

define signext i8 @"één"(ptr byval(%pair) align 8 %p, i32 range(i32 0, 9) %0) #0 personality ptr @personality {
  %slot = alloca %pair, align 8
  %field = getelementptr inbounds %pair, ptr %p, i64 0, i32 1
  %lanes = load volatile <2 x float>, ptr %field, align 8, !nontemporal !0
  %2 = fadd nnan <2 x float> %lanes, <float 1.5, float 0x3FF0000000000000> ; a comment
  store %pair { i32 1, <2 x float> splat (float 2.0) }, ptr %slot
  switch i32 %0, label %"the end" [
    i32 1, label %call
  ]

call:
  %old = cmpxchg ptr %p, i32 0, i32 1 acq_rel monotonic
  %r = invoke i32 (ptr, ...) @callee(ptr getelementptr (i8, ptr @table, i64 2), <2 x float> %2)
          to label %"the end" unwind label %pad

pad:
  %caught = landingpad { ptr, i32 }
          cleanup
  resume { ptr, i32 } %caught

"the end":
  %n = phi i32 [ %r, %call ], [ poison, %1 ]
  %m = call i32 asm "rev $0, $1", "=r,r"(i32 %n)
  %low = trunc nuw i32 %m to i8
  ret i8 %low
}

define i1 @less(i64 %a, i64 %b) {
  %c = icmp samesign ult i64 %a, %b
  ret i1 %c
}

attributes #0 = { noinline "target-features"="+lse" }

!0 = !{i32 1}
