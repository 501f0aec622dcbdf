target triple = "aarch64-linux-gnu"
define {i32,i32} @f() {
%s = select i1 undef, {i32,i32} {i32 1, i32 2}, {i32,i32} {i32 3, i32 4}
%r = freeze {i32,i32} %s
ret {i32,i32} %r
}

