//! Functions with no arguments return what `lli` says that they do, and nothing else.
//!
//! A template computes `%r`. In it `$T` is the type, `$N` a number, `$S` one below the width, `$D` a divisor that cannot
//! overflow, and `$F` a float. None gives poison or a NaN, and all are laid out alike on every 64-bit host.

use fastrand::Rng;

use crate::folder::{Folder, Pair, assert_outcomes};

const WIDTHS: [u32; 8] = [3, 8, 16, 21, 32, 64, 80, 128];
const FLOATS: [&str; 10] = ["0.5", "-0.5", "1.5", "2.5", "-2.5", "3.0", "-7.25", "0.0625", "100.75", "-1023.0"];
const SHARED: &str = "%record = type { i8, i32, [3 x i16], <{ i8, i64 }>, double, <4 x i32>, i128 }\n";

fn each(names: &str, template: &str) -> Vec<String> {
    names.split(' ').map(|name| template.replace("$O", name)).collect()
}

struct Filler {
    random: Rng,
    /// The width of `$N`.
    bits: u32,
}

impl Filler {
    /// One in two lies at an edge of the type.
    fn number(&mut self) -> i128 {
        let least = 1 << (self.bits - 1);
        let edges = [0, 1, -1, least, !least];
        let any = self.random.i128(..);
        let chosen = if self.random.bool() { any } else { self.random.choice(edges).unwrap() };
        chosen << (128 - self.bits) >> (128 - self.bits)
    }

    fn fill(&mut self, template: &str, ty: &str) -> String {
        let mut parts = template.split('$');
        let mut text = parts.next().unwrap().to_owned();
        for (letter, rest) in parts.map(|part| part.split_at(1)) {
            text += &match letter {
                "T" => ty.to_owned(),
                "N" => self.number().to_string(),
                "S" => self.random.u32(..self.bits).to_string(),
                "D" => std::iter::repeat_with(|| self.number()).find(|it| ![0, -1].contains(it)).unwrap().to_string(),
                "F" => self.random.choice(FLOATS).unwrap().to_owned(),
                _ => panic!("${letter} in {template}"),
            };
            text += rest;
        }
        text
    }
}

/// A function that returns all of an integer `%r` in 64 bits.
fn function(body: &str, bits: u32) -> String {
    format!(
        "define i64 @f() {{; {body}; %all = zext i{bits} %r to i129; %top = lshr i129 %all, 64; \
         %both = add i129 %all, %top; %result = trunc i129 %both to i64; ret i64 %result;}}"
    )
}

/// Each template for each width, which `$N` has and `%r` too.
fn for_widths(templates: &[Vec<String>], widths: &[u32]) -> Vec<String> {
    let (mut filler, mut functions) = (Filler { random: Rng::with_seed(1), bits: 0 }, Vec::new());
    for template in templates.concat() {
        for &bits in widths {
            filler.bits = bits;
            functions.push(function(&filler.fill(&template, &format!("i{bits}")), bits));
        }
    }
    functions
}

fn results(functions: &[String]) -> Vec<i64> {
    let mut text = format!("{SHARED}@format = constant [6 x i8] c\"%lld\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n");
    let mut calls = String::new();
    for (index, function) in functions.iter().enumerate() {
        text += &(function.replace("@f(", &format!("@f{index}(")).replace(';', "\n") + "\n");
        calls +=
            &format!("%r{index} = call i64 @f{index}()\ncall i32 (ptr, ...) @printf(ptr @format, i64 %r{index})\n");
    }
    let folder = Folder::new();
    folder.write("program.ll", &format!("{text}define i32 @main() {{\n{calls}ret i32 0\n}}\n"));
    folder.llvm("lli", "program.ll").lines().map(|line| line.parse().unwrap()).collect()
}

#[track_caller]
fn check(functions: &[String]) {
    let (results, mut pairs) = (results(functions), Vec::new());
    assert_eq!(results.len(), functions.len());
    for (index, (input, right)) in functions.iter().zip(results).enumerate() {
        for (result, expected) in [(right, "proved"), (right ^ 1 << (index % 64), "refuted value")] {
            let output = format!("$x0 = MOVi64imm {result}; RET_ReallyLR implicit $x0");
            pairs.push(Pair { input: input.clone(), output, expected });
        }
    }
    assert_outcomes(SHARED, &pairs);
}

#[test]
fn integer_instructions() {
    let predicates = "eq ne ugt uge ult ule sgt sge slt sle";
    let templates = [
        each("add sub mul and or xor", "%r = $O $T $N, $N"),
        each("udiv sdiv urem srem", "%r = $O $T $N, $D"),
        each("shl lshr ashr", "%r = $O $T $N, $S"),
        each(predicates, "%c = icmp $O $T $N, $N; %r = select i1 %c, $T 1, $T 2"),
        each("zext sext", "%x = trunc $T $N to i2; %y = $O i2 %x to $T; %r = freeze $T %y"),
    ];
    check(&for_widths(&templates, &WIDTHS));
}

#[test]
fn integer_intrinsics() {
    let templates = [
        each("smin smax umin umax", "%r = call $T @llvm.$O.$T($T $N, $T $N)"),
        each("sadd uadd ssub usub", "%r = call $T @llvm.$O.sat.$T($T $N, $T $N)"),
        each("sshl ushl", "%r = call $T @llvm.$O.sat.$T($T $N, $T $S)"),
        each("scmp ucmp", "%r = call $T @llvm.$O.$T.$T($T $N, $T $N)"),
        each("ctpop bitreverse", "%r = call $T @llvm.$O.$T($T $N)"),
        each("abs ctlz cttz", "%r = call $T @llvm.$O.$T($T $N, i1 false)"),
        each("fshl fshr", "%r = call $T @llvm.$O.$T($T $N, $T $N, $T $N)"),
        each(
            "sadd uadd ssub usub smul umul",
            "%s = call { $T, i1 } @llvm.$O.with.overflow.$T($T $N, $T $N); %x = extractvalue { $T, i1 } %s, 0; \
             %c = extractvalue { $T, i1 } %s, 1; %y = sext i1 %c to $T; %r = xor $T %x, %y",
        ),
    ];
    let swaps = for_widths(&[each("bswap", "%r = call $T @llvm.$O.$T($T $N)")], &[16, 32, 48, 64, 128]);
    check(&[for_widths(&templates, &WIDTHS), swaps].concat());
}

#[test]
fn floats() {
    let predicates = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true";
    let rounding = "fabs floor ceil trunc rint nearbyint round roundeven";
    let templates = [
        each("fadd fsub fmul fdiv", "%x = $O $T $F, $F"),
        each("fneg", "%x = $O $T $F"),
        each(predicates, "%c = fcmp $O $T $F, $F; %x = select i1 %c, $T 1.0, $T 2.0"),
        each(rounding, "%x = call $T @llvm.$O($T $F)"),
        each("copysign minnum maxnum minimum maximum", "%x = call $T @llvm.$O($T $F, $T $F)"),
        each("fma", "%x = call $T @llvm.$O($T $F, $T $F, $T $F)"),
        each("sqrt", "%y = call $T @llvm.fabs($T $F); %x = call $T @llvm.$O($T %y)"),
        each("sitofp uitofp", "%x = $O i64 $N to $T"),
        each("fptosi", "%y = $O $T $F to i16; %x = sitofp i16 %y to $T"),
        each("fptosi fptoui", "%y = call i8 @llvm.$O.sat($T $F); %x = uitofp i8 %y to $T"),
        each("fptrunc", "%y = fdiv $T $F, 7.0; %z = $O $T %y to half; %x = fpext half %z to $T"),
    ];
    let (mut filler, mut functions) = (Filler { random: Rng::with_seed(1), bits: 64 }, Vec::new());
    for template in templates.concat() {
        for (ty, bits) in [("float", 32), ("double", 64)].repeat(2) {
            let named = template.replace(".sat(", &format!(".sat.i8.f{bits}#")).replace('(', &format!(".f{bits}("));
            let body = format!("{}; %r = bitcast $T %x to i{bits}", named.replace('#', "("));
            functions.push(function(&filler.fill(&body, ty), bits));
        }
    }
    check(&functions);
}

#[test]
fn vectors_and_aggregates() {
    let lanes = "<4 x $T> <$T $N, $T $N, $T $N, $T $N>";
    let sum = "%r = call $T @llvm.vector.reduce.add.v4$T(<4 x $T> %v)";
    let reductions = "add mul and or xor smin smax umin umax";
    let nested = "{ i8, [2 x $T] }";
    let templates = [
        each(reductions, &format!("%r = call $T @llvm.vector.reduce.$O.v4$T({lanes})")),
        each("sub mul xor", &format!("%v = $O {lanes}, splat ($T $N); {sum}")),
        each("smax usub.sat", &format!("%v = call <4 x $T> @llvm.$O.v4$T({lanes}, {lanes}); {sum}")),
        each(
            "slt ugt",
            &format!("%c = icmp $O {lanes}, splat ($T $N); %v = select <4 x i1> %c, {lanes}, {lanes}; {sum}"),
        ),
        each(
            "slt",
            &format!("%c = icmp $O {lanes}, zeroinitializer; %x = bitcast <4 x i1> %c to i4; %r = zext i4 %x to $T"),
        ),
        each("0 3", &format!("%v = insertelement {lanes}, $T $N, i32 $O; {sum}")),
        each(
            "0 1 2",
            &format!(
                "%v = shufflevector {lanes}, {lanes}, <3 x i32> <i32 6, i32 1, i32 4>; \
                 %r = extractelement <3 x $T> %v, i8 $O"
            ),
        ),
        each(
            "0 1",
            &format!(
                "%s = insertvalue {nested} {{ i8 1, [2 x $T] [$T $N, $T $N] }}, $T $N, 1, 1; \
                 %r = extractvalue {nested} %s, 1, $O"
            ),
        ),
    ];
    check(&for_widths(&templates, &[8, 16, 32, 64]));
}

#[test]
fn addresses_and_constant_expressions() {
    let paths = [
        "i32 1",
        "i8 -3, i32 1",
        "i64 $N, i32 2, i16 -2",
        "i64 0, i32 3, i32 1",
        "i1 true, i32 4",
        "i64 $N, i32 5",
        "i128 $N, i32 6",
    ];
    let address = |path: &str| {
        let step = format!("%record, ptr inttoptr (i64 $N to ptr), {path}");
        vec![
            format!("%p = getelementptr {step}; %r = ptrtoint ptr %p to i64"),
            format!("%r = add i64 ptrtoint (ptr getelementptr ({step}) to i64), 0"),
        ]
    };
    let size = "ptrtoint (ptr getelementptr (%record, ptr null, i32 1) to i64)";
    let templates = [
        paths.into_iter().flat_map(address).collect(),
        each("i1 i24 i65 half ptr", "%p = getelementptr [3 x $O], ptr null, i64 $N, i8 7; %r = ptrtoint ptr %p to i64"),
        each("add sub xor", &format!("%r = or i64 $O (i64 {size}, i64 $N), 0")),
        each("zext sext", &format!("%r = $O i8 trunc (i64 add (i64 {size}, i64 $N) to i8) to i64")),
        each("bitcast", "%r = or i64 $O (<2 x float> <float $F, float $F> to i64), 0"),
        each(
            "ptrmask",
            "%p = call ptr @llvm.$O.p0.i64(ptr inttoptr (i64 $N to ptr), i64 $N); %r = ptrtoint ptr %p to i64",
        ),
    ];
    check(&for_widths(&templates, &[64, 64]));
}

#[test]
fn memory_and_control() {
    let stored = "%p = alloca [2 x i64]; store [2 x i64] [i64 $N, i64 $N], ptr %p";
    let loaded = "%r = load i64, ptr %p";
    let templates = [
        each("1 4 7", &format!("{stored}; %q = getelementptr i8, ptr %p, i32 $O; %r = load i64, ptr %q, align 1")),
        each("i8 i16 i32", &format!("{stored}; store $O -2, ptr %p; {loaded}")),
        each("3 8", &format!("{stored}; call void @llvm.memset.p0.i64(ptr %p, i8 90, i64 $O, i1 false); {loaded}")),
        each(
            "memcpy memmove",
            &format!(
                "{stored}; %q = getelementptr i8, ptr %p, i32 9; \
                 call void @llvm.$O.p0.p0.i64(ptr %p, ptr %q, i64 5, i1 false); {loaded}"
            ),
        ),
        each(
            "0 3 -1",
            "switch i8 $O, label %c [i8 3, label %a i8 255, label %b]; a:; br label %c; b:; br label %c; \
             c:; %r = phi i64 [$N, %0], [$N, %a], [$N, %b]",
        ),
    ];
    check(&for_widths(&templates, &[64, 64]));
}
