; The frozen difference is stored as it wraps, and compared as if it could not.
; llc: -mtriple=aarch64-linux-gnu -O2 -global-isel
; pass: instruction-select
; refuted: flags
define i32 @f(i32 %x, i32 %y, ptr %p, i32 %z) {
  %difference = sub nsw i32 %x, %y
  %frozen = freeze i32 %difference
  store i32 %frozen, ptr %p
  %is_positive = icmp sgt i32 %frozen, 0
  %r = select i1 %is_positive, i32 %z, i32 7
  ret i32 %r
}
