; A null pointer is selected as ARM's MOVi in a Thumb function.
; llc: -mtriple=thumbv7-linux-gnueabihf -global-isel
; pass: instruction-select
; refuted: malformed
define ptr @f() {
  ret ptr null
}
