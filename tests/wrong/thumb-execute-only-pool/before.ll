target triple = "thumbv6m-unknown-none-eabi"
define i32 @f() "target-features"="+execute-only" {
 ret i32 305419896
}
