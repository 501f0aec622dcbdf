; The constant goes from -1 to 0, which has the other sign, and the flag stays.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O2
; pass: aarch64-postlegalizer-lowering
; refuted: flags
define i1 @f(i64 %x) {
  %r = icmp samesign sle i64 %x, -1
  ret i1 %r
}
