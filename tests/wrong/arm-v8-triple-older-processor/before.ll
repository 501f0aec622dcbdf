target triple = "armv8-unknown-linux-gnueabihf"

define <4 x i32> @f(<4 x i32> %x, <4 x i32> %y) nounwind "target-cpu"="cortex-a9" {
  ret <4 x i32> %y
}
