target triple = "armv7-unknown-linux-gnueabihf"
declare [5 x <4 x i32>] @g()
define <4 x i32> @f(){ %r = call [5 x <4 x i32>] @g()
%e = extractvalue [5 x <4 x i32>] %r, 0
ret <4 x i32> %e}
