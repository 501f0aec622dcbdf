; The expansion subtracts infinity from itself, under the flag that promises no NaN.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: legalizer
; refuted: flags
define half @f(half %x) {
  %r = call nnan half @llvm.round.f16(half %x)
  ret half %r
}
