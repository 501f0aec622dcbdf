//! The states that `driver.c` reads and writes, and the code that joins it to the generated functions.

use mirtv_fuzz::{BUFFER_BYTES, DATA_BYTES, Function, Target};

/// Each argument has a cell of this size.
const CELL: usize = 16;
/// More cells than any target has argument registers.
const ARGUMENT_BYTES: usize = 32 * CELL;
/// The fields of `struct state`.
const FIELDS: [(&str, usize); 5] = [
    ("the result", CELL),
    ("the arguments", ARGUMENT_BYTES),
    ("the buffer", BUFFER_BYTES as usize),
    ("the global", DATA_BYTES as usize),
    ("the digest of calls", CELL),
];
/// How many inputs each function is run on.
const INPUTS: usize = 24;

/// Edges of integers, and floats of each size that are ordinary, infinite or NaN.
const WORDS: &[u64] = &[
    0,
    1,
    u64::MAX,
    1 << 63,
    (1 << 63) - 1,
    1 << 31,
    (1 << 31) - 1,
    0xffff_ffff,
    0x8080_8080_8080_8080,
    0x7fff_8000_7fff_8000,
    0x3ff8_0000_0000_0000,
    0xc0a0_0000_4020_0000,
    0x4100_c200_3c00_3800,
    0x7ff0_0000_0000_0000,
    0x7f80_0001_ff80_0000,
];

fn state_bytes() -> usize {
    FIELDS.iter().map(|field| field.1).sum()
}

/// The flags that `driver.c` is compiled with.
pub fn sizes() -> String {
    format!("-DDATA_BYTES={DATA_BYTES} -DBUFFER_BYTES={BUFFER_BYTES} -DARGUMENT_BYTES={ARGUMENT_BYTES}")
}

/// The same for every function, so that one behaves alike in any batch.
pub fn inputs() -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(0);
    let word = |_| match random.u8(..6) {
        0 | 1 => WORDS[random.usize(..WORDS.len())],
        2 => random.u64(..) >> random.u32(..64),
        3 => (random.f64() * 2000.0 - 1000.0).to_bits(),
        _ => random.u64(..),
    };
    (0..INPUTS * state_bytes() / 8).map(word).flat_map(u64::to_le_bytes).collect()
}

/// LLVM IR for `callers`: a function for each of `functions` that fetches its arguments and stores its result.
pub fn callers(functions: &[Function], target: Target) -> String {
    let (triple, features) = (target.triple(), target.features());
    let mut text =
        format!("target triple = \"{triple}\"\nattributes #0 = {{ nounwind \"target-features\"=\"{features}\" }}\n");
    for (index, function) in functions.iter().enumerate() {
        text += &format!("define void @call{index}(ptr %result, ptr %arguments, ptr %buffer) #0 {{\n");
        let (mut types, mut arguments) = (Vec::new(), Vec::new());
        for (at, ty) in function.parameters().enumerate() {
            text += &format!("%p{at} = getelementptr i8, ptr %arguments, i32 {}\n", at * CELL);
            text += &format!("%a{at} = load {ty}, ptr %p{at}\n");
            arguments.push(if ty.is_pointer() { "ptr %buffer".into() } else { format!("{ty} %a{at}") });
            types.push(ty.to_string());
        }
        let (result, types, arguments) = (function.result(), types.join(", "), arguments.join(", "));
        text += &format!("%r = call {result} @f{index}({arguments})\nstore {result} %r, ptr %result\nret void\n}}\n");
        text += &format!("declare {result} @f{index}({types})\n");
    }
    let entries: String = (0..functions.len()).map(|index| format!("ptr @call{index}, ")).collect();
    text + &format!("@callers = constant [{} x ptr] [{entries}ptr null]\n", functions.len() + 1)
}

/// For each of so many functions, the first place at which two runs of the driver differ.
pub fn differences(expected: &[u8], got: &[u8], functions: usize) -> Vec<Option<String>> {
    assert_eq!([expected.len(), got.len()], [INPUTS * functions * state_bytes(); 2], "the driver answers every input");
    let states: Vec<_> = expected.chunks(state_bytes()).zip(got.chunks(state_bytes())).collect();
    let first = |function: usize| {
        let mut runs = states.iter().skip(function).step_by(functions).enumerate();
        runs.find_map(|(input, (expected, got))| Some(format!("on input {input}, {}", difference(expected, got)?)))
    };
    (0..functions).map(first).collect()
}

fn difference(expected: &[u8], got: &[u8]) -> Option<String> {
    let cells = FIELDS.iter().flat_map(|&(name, size)| (0..size).step_by(CELL).map(move |offset| (name, offset)));
    let mut pairs = expected.chunks(CELL).zip(got.chunks(CELL)).zip(cells);
    let ((expected, got), (name, offset)) = pairs.find(|((expected, got), _)| expected != got)?;
    let [expected, got] = [expected, got].map(|cell| u128::from_le_bytes(cell.try_into().unwrap()));
    Some(format!("{name} differs at byte {offset}: expected {expected:#034x}, got {got:#034x}"))
}
