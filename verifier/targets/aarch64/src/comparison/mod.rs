//! Snippets and a harness for AArch64. The notation of its forms is described with its semantics.

mod generic;

use fastrand::Rng;
use mirtv_emulation::state::{FUNCTION_OFFSET, SIGNAL_OFFSET, offset};
use mirtv_emulation::trial::{Filling, Input, Snippet, immediate};
use mirtv_emulation::{Comparison, Host, SAMPLE, compare_as_the_environment_asks};
use mirtv_machine::form::{Form, OperandForm};
use mirtv_machine::{Check, Model, Table};

use crate::form::{Bank, RegisterForm};

pub struct AArch64;

/// A record holds this many X registers, as many Q registers, and then the flags. Operands are taken from the bottom,
/// which leaves the top X registers for the snippet's own use.
const REGISTERS: usize = 16;
const FLAGS: usize = 2 * REGISTERS;

const IMPLICIT: &str = "implicit-def $nzcv, implicit-def $fpsr, implicit $nzcv, implicit $fpcr";
const RETURN: &str = "RET undef $lr";

/// Hands out registers so that no two operands overlap unless they are tied.
#[derive(Default)]
struct Allocator {
    general: usize,
    simd: usize,
    /// The number of the first register of each operand so far.
    numbers: Vec<usize>,
    inputs: Vec<Input>,
}

impl Allocator {
    fn register(&mut self, form: &RegisterForm, is_result: bool, rng: &mut Rng) -> String {
        let (letter, members) = (if form.word.starts_with('p') { "x" } else { &form.word[..1] }, form.members as usize);
        if form.bank == Bank::General && !is_result && members == 1 && form.tied_to.is_none() && rng.u8(..10) == 0 {
            return format!("${letter}zr");
        }
        let first = form.tied_to.map(|result| self.numbers[result]).unwrap_or_else(|| self.take(form.bank, members));
        let names: Vec<String> = (first..first + members).map(|number| format!("{letter}{number}")).collect();
        if is_result {
            self.numbers.push(first);
            return format!("early-clobber ${}", names.join("_"));
        }
        let (start, filling) =
            (first + if form.bank == Bank::Simd { REGISTERS } else { 0 }, Filling::of_word(&form.word, form.width));
        self.inputs.extend((start..start + members).map(|place| Input { place, width: form.width, filling }));
        format!("${}", names.join("_"))
    }

    /// A pair of general registers begins at an even number.
    fn take(&mut self, bank: Bank, members: usize) -> usize {
        let (next, step) = if bank == Bank::Simd { (&mut self.simd, 1) } else { (&mut self.general, members) };
        *next = next.next_multiple_of(step) + members;
        *next - members
    }
}

/// The load-exclusive of the same size as a store-exclusive, such as `LDXPW` for `STLXPW`.
fn load_exclusive(store: &str, base: &str) -> String {
    let shape = &store[store.len() - 2..];
    let letter = if shape.ends_with('X') { 'x' } else { 'w' };
    let second = if shape.starts_with('P') { format!(", ${letter}14") } else { String::new() };
    format!("${letter}15{second} = LDX{shape} {base}")
}

/// Moves every register of the record with `verb`, which is `ldr` or `str`. X19 points at the record.
fn transfer(verb: &str) -> String {
    let line = |place: usize| {
        let register = if place < REGISTERS { format!("x{place}") } else { format!("q{}", place - REGISTERS) };
        format!("{verb} {register}, [x19, {}]\n", offset(place))
    };
    (0..FLAGS).map(line).collect()
}

impl Host for AArch64 {
    fn triple(&self) -> &'static str {
        "aarch64-linux-gnu"
    }

    fn model(&self) -> Model {
        Model::new(Box::new(crate::AArch64))
    }

    fn llc_flags(&self) -> &'static [&'static str] {
        &["-O0", "-mattr=+all", "-start-before=aarch64-expand-pseudo"]
    }

    fn emulator(&self) -> &'static [&'static str] {
        &["qemu-aarch64", "-cpu", "max"]
    }

    fn registers(&self) -> Vec<String> {
        let bank = |letter| (0..REGISTERS).map(move |number| format!("{letter}{number}"));
        bank('x').chain(bank('q')).chain(["nzcv".into()]).collect()
    }

    fn harness(&self) -> String {
        let (load, store, flags) = (transfer("ldr"), transfer("str"), offset(FLAGS));
        format!(
            include_str!("harness.s"),
            function = FUNCTION_OFFSET,
            signal = SIGNAL_OFFSET,
            flags = flags,
            load = load,
            store = store
        )
    }

    fn snippet(&self, opcode: &str, form: &str, rng: &mut Rng) -> Option<Snippet> {
        let form = (!form.starts_with("ir ")).then(|| Form::<RegisterForm>::parse(form))?;
        let (mut allocator, mut words) = (Allocator::default(), Vec::new());
        let (mut before, mut after) = (String::new(), String::new());
        for (index, operand) in form.operands.iter().enumerate() {
            words.push(match operand {
                OperandForm::Word(register) => {
                    let name = allocator.register(register, index < form.results, rng);
                    if register.word.ends_with(":exclusive") {
                        before = load_exclusive(opcode, &name);
                    }
                    name
                }
                OperandForm::Immediate(ranges) => immediate(ranges, rng).to_string(),
                OperandForm::Label => {
                    after = format!("bb.1:\n  {RETURN}\nbb.2:\n  $x15 = MOVZXi 1, 0");
                    "%bb.2".into()
                }
                OperandForm::Symbol => panic!("{opcode} takes a symbol, so it cannot be run"),
            });
        }
        let (results, sources) = words.split_at(form.results);
        let results = if results.is_empty() { String::new() } else { results.join(", ") + " = " };
        let instruction = format!("{results}{opcode} {}", sources.join(", "));
        let comma = if sources.is_empty() { "" } else { "," };
        let body = format!("bb.0:\n  {before}\n  {instruction}{comma} {IMPLICIT}\n{after}\n  {RETURN}");
        allocator.inputs.push(Input { place: FLAGS, width: 4, filling: Filling::Integers(1) });
        Some(Snippet { instruction: instruction.replace("early-clobber ", ""), body, inputs: allocator.inputs })
    }
}

#[test]
fn aarch64_agrees_with_qemu() {
    compare_as_the_environment_asks(&AArch64);
}

#[test]
fn wrong_meanings_are_caught() {
    let mut model = AArch64.model();
    model.table = Table::default();
    model.table.add("RET", Check::Untestable("it ends the snippet"), |cx| {
        cx.ignore_operands_from(0);
        cx.ret(None)
    });
    for (opcode, form) in [("ADDXrr", "x = x x"), ("SUBXrr", "x = x x"), ("ADDSXrr", "x = x x"), ("ADDWrr", "x = x x")]
    {
        model.table.add(opcode, form, |cx| {
            let sum = cx.bits(1)? + cx.bits(2)?;
            cx.define(0, sum)
        });
    }
    for (opcode, form) in [("STRXui", "x p 0"), ("STRHHui", "w p 0")] {
        model.table.add(opcode, form, |cx| {
            let (address, value) = (cx.bits(1)?, cx.bits(0)?);
            cx.store_value(cx.pointer(address), value.into(), mirtv_machine::Strength::empty())
        });
    }
    let failures = Comparison::new(&AArch64, &model).run(|_| true, SAMPLE).failures;
    let expected = [("ADDSXrr", "$nzcv is"), ("ADDWrr", "llc-22"), ("STRHHui", "memory"), ("SUBXrr", "in QEMU")];
    assert_eq!(failures.keys().collect::<Vec<_>>(), expected.map(|(opcode, _)| opcode));
    for (opcode, excerpt) in expected {
        assert!(failures[opcode].contains(excerpt), "{opcode}: {}", failures[opcode]);
    }
}
