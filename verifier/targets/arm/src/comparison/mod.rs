//! Snippets and a harness for ARM and Thumb. The notation of their forms is described with their semantics.

use fastrand::Rng;
use mirtv_emulation::state::{FUNCTION_OFFSET, SIGNAL_OFFSET, offset};
use mirtv_emulation::trial::{Filling, Input, Snippet, immediate};
use mirtv_emulation::{Host, compare_as_the_environment_asks};
use mirtv_machine::Model;
use mirtv_machine::form::{Form, OperandForm};

use crate::form::{ArmWord, Bank, RegisterForm, doubles, general, is_modified};

pub struct Arm {
    pub thumb: bool,
}

/// A record holds `r0` to `r10`, the stack pointer, every D register, and then the two sets of flags. The harness
/// keeps `r11`.
const GENERAL: usize = 11;
const STACK: usize = GENERAL;
const DOUBLES: usize = STACK + 1;
const FLAGS: usize = DOUBLES + 32;

const ALWAYS: i64 = 14;
const IMPLICIT: &str = "implicit-def $cpsr, implicit-def $fpscr, implicit-def $fpscr_nzcv, implicit $cpsr, \
    implicit $fpscr, implicit $fpscr_nzcv, implicit $fpscr_rm";

/// Draws registers so that no two operands overlap unless they are tied. Where that fails it gives `None`.
#[derive(Default)]
struct Allocator {
    /// A bit for each general register, and for each S register as if every D register had two.
    taken: [u128; 2],
    /// The number of the first register of each operand so far.
    numbers: Vec<usize>,
    inputs: Vec<Input>,
}

impl Allocator {
    fn operand(&mut self, form: &RegisterForm, is_result: bool, rng: &mut Rng) -> Option<String> {
        if form.is_optional() && rng.bool() {
            return Some("$noreg".into());
        } else if form.is_list() {
            return self.list(form, rng);
        }
        let first = match (form.tied_to, form.above) {
            _ if form.word.starts_with("sp") => 13,
            (Some(result), _) => self.numbers[result],
            (None, Some(distance)) => self.take(form, self.numbers.last()? + distance, form.run)?,
            (None, None) => {
                let alignment = if form.word.starts_with("rr") { 2 } else { form.alignment };
                self.take(form, rng.usize(..limit(form)) / alignment * alignment, form.run)?
            }
        };
        self.numbers.push(first);
        if !is_result {
            (first..first + form.run).for_each(|number| self.read(form, number));
        }
        Some(format!("{}${}", if is_result { "early-clobber " } else { "" }, name(form, first)))
    }

    fn list(&mut self, form: &RegisterForm, rng: &mut Rng) -> Option<String> {
        let numbers: Vec<usize> = if form.bank == Bank::General {
            (0..limit(form)).filter(|&number| rng.bool() && self.take(form, number, 1).is_some()).collect()
        } else {
            let (first, count) = (rng.usize(..limit(form)), rng.usize(1..=4));
            (self.take(form, first, count)?..first + count).collect()
        };
        numbers.iter().for_each(|&number| self.read(form, number));
        let flag = if form.is_written_list() { "def " } else { "" };
        let names: Vec<String> = numbers.iter().map(|&number| format!("{flag}${}", name(form, number))).collect();
        (names.len() > usize::from(form.bank == Bank::General)).then(|| names.join(", "))
    }

    fn take(&mut self, form: &RegisterForm, first: usize, count: usize) -> Option<usize> {
        let size = if form.bank == Bank::Double { 2 } else { 1 };
        let (taken, bits) = (&mut self.taken[usize::from(form.bank != Bank::General)], (1 << (size * count)) - 1);
        (first + count <= limit(form) && *taken & bits << (size * first) == 0).then(|| {
            *taken |= bits << (size * first);
            first
        })
    }

    /// An S register is filled along with the other half of its D register.
    fn read(&mut self, form: &RegisterForm, number: usize) {
        let (place, width) = match form.bank {
            Bank::General => (number.min(STACK), 32),
            Bank::Single => (DOUBLES + number / 2, 64),
            Bank::Double => (DOUBLES + number, 64),
        };
        let is_base = form.word == "sp:base";
        let filling = if is_base { Filling::Base } else { Filling::of_word(&form.word, form.width()) };
        self.inputs.push(Input { place, width, filling });
    }
}

fn limit(form: &RegisterForm) -> usize {
    if form.bank == Bank::General { form.limit.min(GENERAL) } else { form.limit }
}

fn name(form: &RegisterForm, first: usize) -> String {
    match form.bank {
        Bank::General => (first..first + form.members).map(general).collect::<Vec<_>>().join("_"),
        Bank::Single => format!("s{first}"),
        Bank::Double => doubles(first, form.members, form.step),
    }
}

fn modified(thumb: bool, rng: &mut Rng) -> u32 {
    loop {
        let byte = u32::from(rng.u8(..));
        let patterns = [1, 0x0001_0001, 0x0100_0100, 0x0101_0101];
        let value = if rng.bool() { byte.rotate_right(rng.u32(..32)) } else { byte * patterns[rng.usize(..4)] };
        if is_modified(value, thumb) {
            return value;
        }
    }
}

/// The load-exclusive that a store-exclusive completes, into `r8` and `r9`. `address` is its base and what follows.
fn load_exclusive(store: &str, address: &[String]) -> String {
    let load = store.replace("STREX", "LDREX").replace("STLEX", "LDAEX");
    let results = match load.as_str() {
        "LDREXD" | "LDAEXD" => "$r8_r9",
        "t2LDREXD" | "t2LDAEXD" => "$r8, $r9",
        _ => "$r8",
    };
    format!("{results} = {load} {}", address.join(", "))
}

impl Arm {
    /// Floating-point and vector instructions have one name in both instruction sets.
    fn has(&self, opcode: &str) -> bool {
        let is_shared = ["V", "F", "AES", "SHA1", "SHA2", "NEON"].iter().any(|stem| opcode.starts_with(stem));
        is_shared || opcode.starts_with('t') == self.thumb
    }

    /// The text of each operand. A 16-bit instruction sets the flags just when it is outside an IT block.
    fn operands(&self, form: &Form<ArmWord>, allocator: &mut Allocator, rng: &mut Rng) -> Option<Vec<String>> {
        let condition = if rng.u8(..4) == 0 { rng.i64(0..ALWAYS) } else { ALWAYS };
        let (mut words, flags) = (Vec::<String>::new(), |is_present, text| if is_present { text } else { "$noreg" });
        for (index, operand) in form.operands.iter().enumerate() {
            words.push(match operand {
                OperandForm::Word(word) => match word {
                    ArmWord::Register(register) => allocator.operand(register, index < form.results, rng)?,
                    ArmWord::Condition { predicates: true } => condition.to_string(),
                    ArmWord::Condition { predicates: false } => rng.i64(0..ALWAYS).to_string(),
                    ArmWord::ThumbCondition => if self.thumb { condition } else { ALWAYS }.to_string(),
                    ArmWord::TestedFlags => flags(words[index - 1] != ALWAYS.to_string(), "$cpsr").into(),
                    ArmWord::SetFlags if index < form.results => flags(condition == ALWAYS, "$cpsr").into(),
                    ArmWord::SetFlags => flags(rng.bool(), "def $cpsr").into(),
                    ArmWord::Absent => "$noreg".into(),
                    ArmWord::FieldMask => (!(u32::MAX >> rng.u32(..32) << rng.u32(..32)) as i32).to_string(),
                    ArmWord::Modified { thumb } => modified(*thumb, rng).to_string(),
                },
                OperandForm::Immediate(ranges) => immediate(ranges, rng).to_string(),
                OperandForm::Label => "%bb.2".into(),
                OperandForm::Symbol => panic!("an instruction that takes a symbol cannot be run"),
            });
        }
        Some(words)
    }

    /// Moves every register of the record with `verb`, which is `ldr` or `str`. R11 points at the record.
    fn transfer(&self, verb: &str) -> String {
        let line = |(place, register): (usize, &String)| {
            format!("{}{verb} {register}, [r11, #{}]\n", if place < DOUBLES { "" } else { "v" }, offset(place))
        };
        self.registers()[..FLAGS].iter().enumerate().map(line).collect()
    }
}

impl Host for Arm {
    fn triple(&self) -> &'static str {
        if self.thumb { "thumbv8.6a-linux-gnueabihf" } else { "armv8.6a-linux-gnueabihf" }
    }

    /// llc is kept from choosing shorter encodings, which would be other instructions than the one under test.
    fn model(&self) -> Model {
        Model::new(Box::new(crate::Arm))
    }

    fn llc_flags(&self) -> &'static [&'static str] {
        &[
            "-O0",
            "-mattr=+neon,+crypto,+fullfp16,+fp16fml,+mp",
            "-start-before=arm-pseudo",
            "-t2-reduce-limit=0",
            "-t2-reduce-limit2=0",
            "-t2-reduce-limit3=0",
        ]
    }

    fn emulator(&self) -> &'static [&'static str] {
        &["qemu-arm", "-cpu", "max"]
    }

    fn registers(&self) -> Vec<String> {
        let (words, doubles) = ((0..GENERAL).chain([13]).map(general), (0..32).map(|number| format!("d{number}")));
        words.chain(doubles).chain(["cpsr".into(), "fpscr_nzcv".into()]).collect()
    }

    fn harness(&self) -> String {
        format!(
            include_str!("harness.s"),
            function = FUNCTION_OFFSET,
            signal = SIGNAL_OFFSET,
            flags = offset(FLAGS),
            float_flags = offset(FLAGS + 1),
            load = self.transfer("ldr"),
            store = self.transfer("str")
        )
    }

    fn snippet(&self, opcode: &str, text: &str, rng: &mut Rng) -> Option<Snippet> {
        let form = (!text.starts_with("ir ") && self.has(opcode)).then(|| Form::<ArmWord>::parse(text))?;
        let exclusive = text.split(' ').filter(|&word| word != "=").position(|word| word == "p:exclusive");
        let (words, mut inputs) = (0..10_000)
            .find_map(|_| {
                let mut allocator = Allocator { taken: [exclusive.map_or(0, |_| 0b11 << 8), 0], ..Default::default() };
                Some((self.operands(&form, &mut allocator, rng)?, allocator.inputs))
            })
            .unwrap_or_else(|| panic!("no registers fit the form of {opcode}"));
        let (results, sources) = words.split_at(form.results);
        let results = if results.is_empty() { String::new() } else { results.join(", ") + " = " };
        let instruction = format!("{results}{opcode} {}", sources.join(", "));
        let before = exclusive.map_or(String::new(), |base| load_exclusive(opcode, &words[base..]));
        let (leave, mark) = if self.thumb { ("tBX_RET 14, $noreg", "t2MOVi") } else { ("BX_RET 14, $noreg", "MOVi") };
        let taken = format!("bb.1:\n  {leave}\nbb.2:\n  $r10 = {mark} 1, 14, $noreg, $noreg");
        let (after, comma) =
            (if text.contains("label") { &taken } else { "" }, if sources.is_empty() { "" } else { "," });
        let body = format!("bb.0:\n  {before}\n  {instruction}{comma} {IMPLICIT}\n{after}\n  {leave}");
        inputs.extend([FLAGS, FLAGS + 1].map(|place| Input { place, width: 4, filling: Filling::Integers(1) }));
        Some(Snippet { instruction: instruction.replace("early-clobber ", ""), body, inputs })
    }
}

#[test]
fn arm_agrees_with_qemu() {
    compare_as_the_environment_asks(&Arm { thumb: false });
}

#[test]
fn thumb_agrees_with_qemu() {
    compare_as_the_environment_asks(&Arm { thumb: true });
}
