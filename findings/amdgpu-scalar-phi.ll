; A phi of constants after a divergent branch is put in a scalar register, so every lane gets the same one.
; llc: -mtriple=amdgcn-amd-amdpal -mcpu=gfx900 -global-isel -O2
; pass: regbankselect
; refuted: value
define i32 @f(i32 %x, ptr addrspace(1) %p) {
entry:
  %big = icmp ugt i32 %x, 1
  br i1 %big, label %then, label %join
then:
  store volatile i32 1, ptr addrspace(1) %p
  br label %join
join:
  %r = phi i32 [ 7, %entry ], [ 9, %then ]
  ret i32 %r
}
