//! LangRef's rules on poison. Each output is right only because of one of them.

use crate::folder::{Pair, assert_outcomes};

const ONE: &str = "$w0 = MOVi32imm 1";
const ARGUMENT: &str = "$w0 = COPY $w0";
const SIGNED_LESS: &str = "$wzr = SUBSWrr $w0, $w1, implicit-def $nzcv; $w0 = CSINCWr $wzr, $wzr, 10, implicit $nzcv";

/// A function whose `[first|second]` stands for two, and the instructions that compute `$w0` for both.
type Case = (&'static str, &'static str);

/// Each is proved with its first choice, and refuted with its second.
#[track_caller]
fn check(cases: &[Case], function: impl Fn(&str) -> String) {
    let mut pairs = Vec::new();
    for (text, output) in cases {
        let (start, rest) = text.split_once('[').unwrap();
        let (choices, end) = rest.split_once(']').unwrap();
        for (choice, expected) in choices.split('|').zip(["proved", "refuted value"]) {
            let output = format!("{output}; RET_ReallyLR implicit $w0");
            pairs.push(Pair { input: function(&format!("{start}{choice}{end}")), output, expected });
        }
    }
    assert_outcomes("!0 = !{i32 0, i32 256}\n!1 = !{}\n", &pairs);
}

/// For instructions that compute the number `%r` from `%a` and `%b`.
fn number(body: &str) -> String {
    format!("define i32 @f(i32 %a, i32 %b) {{; {body}; ret i32 %r;}}")
}

/// For those that compute the condition `%c`.
fn condition(body: &str) -> String {
    number(&format!("{body}; %r = zext i1 %c to i32"))
}

#[test]
fn what_wraps_is_poison_if_a_flag_says_so() {
    let always = [
        ("%x = add [nsw|nuw] i32 %a, 1; %c = icmp sgt i32 %x, %a", ONE),
        ("%x = add [nuw|nsw] i32 %a, %b; %c = icmp uge i32 %x, %a", ONE),
        ("%x = sub [nsw|] i32 %a, 1; %c = icmp slt i32 %x, %a", ONE),
        ("%x = sub [nuw|] i32 %a, %b; %c = icmp ule i32 %x, %a", ONE),
        ("%p = inttoptr i32 %a to ptr; %q = getelementptr [nuw|] i8, ptr %p, i32 %b; %c = icmp uge ptr %q, %p", ONE),
    ];
    check(&always, condition);
    let undone = [
        ("%x = mul [nsw|nuw] i32 %a, 4; %r = ashr i32 %x, 2", ARGUMENT),
        ("%x = mul [nuw|nsw] i32 %a, 4; %r = lshr i32 %x, 2", ARGUMENT),
        ("%x = shl [nsw|nuw] i32 %a, 3; %r = ashr i32 %x, 3", ARGUMENT),
        ("%x = shl [nuw|nsw] i32 %a, 3; %r = lshr i32 %x, 3", ARGUMENT),
        ("%x = trunc [nsw|nuw] i32 %a to i8; %r = sext i8 %x to i32", ARGUMENT),
        ("%x = trunc [nuw|nsw] i32 %a to i8; %r = zext i8 %x to i32", ARGUMENT),
    ];
    check(&undone, number);
}

#[test]
fn a_broken_promise_of_a_flag_is_poison() {
    let cases = [
        ("%x = lshr [exact|] i32 %a, 2; %r = shl i32 %x, 2", ARGUMENT),
        ("%x = ashr [exact|] i32 %a, 2; %r = shl i32 %x, 2", ARGUMENT),
        ("%x = udiv [exact|] i32 %a, 4; %r = mul i32 %x, 4", ARGUMENT),
        ("%r = sdiv [exact|] i32 %a, 8", "$w0 = SBFMWri $w0, 3, 31"),
        ("%r = or [disjoint|] i32 %a, %b", "$w0 = ADDWrr $w0, $w1"),
        ("%x = trunc i32 %a to i8; %r = zext [nneg|] i8 %x to i32", "$w0 = SBFMWri $w0, 0, 7"),
        ("%c = icmp [samesign|] ult i32 %a, %b; %r = zext i1 %c to i32", SIGNED_LESS),
        ("%x = call i32 @llvm.abs.i32(i32 %a, i1 [true|false]); %r = lshr i32 %x, 31", "$w0 = COPY $wzr"),
        ("%x = call i32 @llvm.ctlz.i32(i32 %a, i1 [true|false]); %r = lshr i32 %x, 5", "$w0 = COPY $wzr"),
    ];
    check(&cases, number);
}

#[test]
fn a_shift_by_the_width_or_more_is_poison() {
    let cases = [
        ("%n = and i32 %b, [63|31]; %r = shl i32 %a, %n", "$x0 = LSLVXr $x0, $x1"),
        ("%r = lshr i32 %a, [32|31]", ONE),
        ("%r = ashr i32 %a, [33|1]", ONE),
    ];
    check(&cases, number);
}

#[test]
fn a_value_outside_its_stated_range_is_poison() {
    let load = "$w0 = LDRWui $x0, 0 :: (load (s32))";
    let cases = [
        ("i32 @f(i32 range(i32 0, [256|257]) %a) {; %r = and i32 %a, 255", ARGUMENT),
        ("range(i32 1, [2|3]) i32 @f(i32 %r) {", ONE),
        ("i32 @f(ptr %p) {; %a = load i32, ptr %p[, !range !0|]; %r = and i32 %a, 255", load),
        ("i32 @f(ptr [nonnull|] %p) {; %c = icmp ne ptr %p, null; %r = zext i1 %c to i32", ONE),
        (
            "i32 @f(ptr %p) {; %q = load ptr, ptr %p[, !nonnull !1|]; %c = icmp ne ptr %q, null; %r = zext i1 %c to i32",
            ONE,
        ),
    ];
    check(&cases, |text| format!("define {text}; ret i32 %r;}}"));
}

#[test]
fn poison_spreads_only_as_far_as_it_is_used() {
    let cases = [
        ("%r = select i1 [true|false], i32 poison, i32 %a", ONE),
        ("%r = and i32 [poison|%a], 0", ONE),
        ("%v = insertelement <2 x i32> poison, i32 %a, i32 0; %r = extractelement <2 x i32> %v, i32 [1|0]", ONE),
        ("%s = insertvalue { i32, i32 } poison, i32 %a, 0; %r = extractvalue { i32, i32 } %s, [1|0]", ONE),
    ];
    check(&cases, number);
}

#[test]
fn freeze_makes_one_value_of_poison() {
    let cases = [
        ("%x = [add i32 0,|freeze i32] poison; %r = and i32 %x, 2", ONE),
        ("%x = [add i32 0,|freeze i32] poison; %r = sub i32 %x, %x", ONE),
        ("%r = freeze i32 [poison|%a]", ONE),
        ("%x = add nsw i32 %a, 1; %r = freeze i32 [%x|%a]", "$w0 = ADDWri $w0, 1, 0"),
        (
            "%x = add nuw i32 %a, 1; %y = [add i32 0,|freeze i32] %x; %c = icmp ugt i32 %y, %a; %r = zext i1 %c to i32",
            ONE,
        ),
    ];
    check(&cases, number);
}

#[test]
fn an_output_may_not_add_poison() {
    let pair = |input, flag, expected| Pair {
        input: number(input),
        output: format!(
            "%0:_(s32) = COPY $w0; %1:_(s32) = COPY $w1; %2:_(s32) = {flag} G_ADD %0, %1; $w0 = COPY %2; \
             RET_ReallyLR implicit $w0"
        ),
        expected,
    };
    let pairs = [
        pair("%r = add nsw i32 %a, %b", "nsw", "proved"),
        pair("%r = add nsw i32 %a, %b", "nuw", "refuted flags"),
        pair("%x = add nsw i32 %a, %b; %r = freeze i32 %x", "nsw", "refuted flags"),
    ];
    assert_outcomes("", &pairs);
}
