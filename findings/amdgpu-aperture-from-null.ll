; llc: -mtriple=amdgcn-amd-amdhsa -mcpu=gfx803 -O2 -global-isel
; pass: legalizer
; refuted: value
;
; Before gfx9 the aperture is a field of the implicit arguments. A function that is no kernel gets their address in
; s[8:9], but llc adds the field's offset to the kernel argument pointer that it lacks, and loads from address 196.

define ptr @to_flat(ptr addrspace(3) %local) {
  %flat = addrspacecast ptr addrspace(3) %local to ptr
  ret ptr %flat
}
