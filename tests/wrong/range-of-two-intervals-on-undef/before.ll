target triple = "aarch64-linux-gnu"
define i32 @f(i1 %c) {
%u = and i32 undef, 256
%r = call i32 @llvm.bswap.i32(i32 %u), !range !0
%s = select i1 %c, i32 %r, i32 5
ret i32 %s
}
!0 = !{i32 0, i32 1, i32 65536, i32 65537}
