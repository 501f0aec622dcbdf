; The branch that is never to be taken gets the condition NV, which always holds.
; llc: -mtriple=aarch64-linux-gnu -global-isel -O0
; pass: instruction-select
; refuted: value
define i32 @f(float %a, float %b, i1 %wanted) {
  %always = fcmp true float %a, %b
  %both = and i1 %always, %wanted
  br i1 %both, label %yes, label %no
yes:
  ret i32 1
no:
  ret i32 0
}
