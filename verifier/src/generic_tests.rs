//! Whatever operands a generic opcode is given, it has a meaning or is refused. It never reaches an assertion.

use mirtv_ir::File;
use mirtv_machine::{Input, Table};
use mirtv_search::Kind;

use crate::{Options, Verdict, Verifier};

const TYPES: [&str; 12] =
    ["s1", "s7", "s16", "s32", "s64", "s128", "s130", "p0", "<2 x s1>", "<3 x s5>", "<2 x s32>", "<4 x s16>"];
const OTHER_OPERANDS: [&str; 11] = [
    "0",
    "1",
    "7",
    "-1",
    "4294967296",
    "i32 5",
    "float 1.0",
    "intpred(slt)",
    "floatpred(ueq)",
    "shufflemask(3, undef)",
    "$noreg",
];
const TRIES_EACH: usize = 100;

/// A function with one instruction, whose registers mostly share a type, so that it often gets past the first check.
fn function(opcode: &str, random: &mut fastrand::Rng) -> String {
    let usual = random.usize(..TYPES.len());
    let ty = |random: &mut fastrand::Rng| if random.bool() { usual } else { random.usize(..TYPES.len()) };
    let results: Vec<_> =
        (0..[0, 1, 1, 1, 2][random.usize(..5)]).map(|at| format!("%r{at}:_({})", TYPES[ty(random)])).collect();
    let operand = |_| match random.u8(..5) {
        0 => OTHER_OPERANDS[random.usize(..OTHER_OPERANDS.len())].into(),
        _ => format!("%v{}", ty(random)),
    };
    let operands: Vec<String> = (0..4).map(operand).collect();
    let equals = if results.is_empty() { "" } else { " = " };
    let (results, operands, stored) =
        (results.join(", "), operands[..random.usize(1..=4)].join(", "), TYPES[ty(random)]);
    let inputs = TYPES.iter().enumerate().map(|(at, ty)| format!("    %v{at}:_({ty}) = G_IMPLICIT_DEF\n"));
    let inputs: String = inputs.collect();
    format!(
        "---\nname: f\nbody: |\n  bb.0:\n{inputs}    {results}{equals}{opcode} {operands} :: (load store ({stored}))\n"
    )
}

#[test]
fn random_operands_reach_no_assertion() {
    let mut table = Table::default();
    mirtv_generic::add_opcodes(&mut table);
    let mut opcodes: Vec<_> = table.iter().map(|(name, _)| name).filter(|name| name.starts_with("G_")).collect();
    opcodes.sort();
    let verifier = Verifier::new(Options { triple: Some("aarch64".into()), ..Options::default() });
    let empty = File::parse("---\nname: f\nbody: |\n  bb.0:\n").unwrap();
    let nothing = empty.functions[0].parse(&empty.module).unwrap();
    let (mut random, mut refused, mut accepted) = (fastrand::Rng::with_seed(1), 0, 0);
    for opcode in opcodes.iter().flat_map(|opcode| [opcode; TRIES_EACH]) {
        let text = function(opcode, &mut random);
        let file = File::parse(&text).unwrap();
        let function = file.functions[0].parse(&file.module).unwrap_or_else(|error| panic!("{error}\n{text}"));
        let [before, after] = [&nothing, &function].map(|function| Input::new(&file.module, function));
        let run = std::panic::AssertUnwindSafe(|| verifier.verify(before, after).verdict);
        match std::panic::catch_unwind(run).unwrap_or_else(|_| panic!("on\n{text}")) {
            Verdict::Unsupported(_) => refused += 1,
            Verdict::Refuted(refutation) if refutation.kind == Kind::Malformed => refused += 1,
            _ => accepted += 1,
        }
    }
    assert!(accepted > opcodes.len() && refused > opcodes.len(), "{accepted} accepted and {refused} refused");
}
