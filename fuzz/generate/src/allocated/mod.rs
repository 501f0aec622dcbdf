//! ARM functions as they stand after register allocation, made of the pseudo instructions that are expanded then.
//!
//! Every register holds a value on entry, and the exit reads some of them. A function is written from its end
//! backwards, so that each operand knows whether it may be marked `killed` or `dead`.

mod forms;

use arbitrary::Unstructured;

use crate::Target;
use crate::print::preamble;

const MOST_INSTRUCTIONS: u32 = 4;

/// A function for `llc -run-pass=arm-pseudo`.
#[derive(Clone, Debug)]
pub struct Allocated {
    target: Target,
    lines: Vec<String>,
}

impl Allocated {
    /// Any bytes make a function. `None` unless the target is ARM or Thumb-2.
    pub fn generate(target: Target, bytes: &mut Unstructured) -> Option<Allocated> {
        target.is_arm().then_some(())?;
        let mut writer = Writer { target, bytes, live: 0, tied: Vec::new() };
        let count = 1 + writer.below(MOST_INSTRUCTIONS);
        let mut lines = vec![writer.exit()];
        lines.extend((0..count).map(|_| writer.pseudo()));
        lines.reverse();
        Some(Allocated { target, lines })
    }

    pub fn from_seed(target: Target, seed: u64) -> Option<Allocated> {
        let mut bytes = [0; 512];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Allocated::generate(target, &mut Unstructured::new(&bytes))
    }
}

/// A `.mir` file in which the functions are `f0`, `f1` and so on. `None` if there are none, or their targets differ.
pub fn allocated_mir(functions: &[Allocated]) -> Option<String> {
    let target = functions.first()?.target;
    functions.iter().all(|function| function.target == target).then_some(())?;
    let (mut module, mut bodies) = (preamble(target), String::new());
    module.push("declare void @callee()".into());
    let live: Vec<_> = every_register().map(|register| format!("${}", register.name)).collect();
    for (index, function) in functions.iter().enumerate() {
        module.push(format!("define void @f{index}() #0 {{ ret void }}"));
        let (live, lines) = (live.join(", "), function.lines.join("\n    "));
        bodies += &format!(
            "---\nname: f{index}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: {live}\n    {lines}\n...\n"
        );
    }
    Some(format!("--- |\n  {}\n...\n{bodies}", module.join("\n  ")))
}

#[derive(Clone)]
struct Register {
    name: String,
    /// A bit for each word of the vector registers, then for each core register, and one for the flags.
    words: u128,
}

impl Register {
    /// `count` registers in a row, of the kind `r`, `s`, `d` or `q`.
    fn run(kind: char, first: u32, count: u32) -> Register {
        let (start, size) = "sdq".find(kind).map_or((64, 1), |doublings| (0, 1 << doublings));
        let names: Vec<_> = (first..first + count).map(|number| format!("{kind}{number}")).collect();
        Register { name: names.join("_"), words: ((1 << (size * count)) - 1) << (start + size * first) }
    }

    /// One of those that the forms name.
    fn named(name: &str) -> Register {
        let number = name[1..].parse().unwrap_or(if name == "lr" { 14 } else { 16 });
        Register { name: name.into(), ..Register::run('r', number, 1) }
    }
}

fn every_register() -> impl Iterator<Item = Register> {
    let each = |kind, count| (0..count).map(move |number| Register::run(kind, number, 1));
    each('r', 13).chain(each('q', 16)).chain(["lr", "cpsr"].map(Register::named))
}

/// An operand, with the text that goes before a register's flags.
enum Operand {
    Use(String, Register),
    Def(&'static str, Register),
    Text(String),
}

struct Writer<'w, 'b> {
    target: Target,
    bytes: &'w mut Unstructured<'b>,
    /// The words that are read after the instruction that is being written.
    live: u128,
    /// That instruction's registers with a `'`.
    tied: Vec<(String, Register)>,
}

impl Writer<'_, '_> {
    fn below(&mut self, bound: u32) -> u32 {
        self.bytes.int_in_range(0..=bound - 1).unwrap_or(0)
    }

    fn pick<'c, T>(&mut self, choices: &'c [T]) -> &'c T {
        &choices[self.below(choices.len() as u32) as usize]
    }

    fn word_of(&mut self, words: &'static str) -> &'static str {
        self.pick::<&'static str>(&words.split(' ').collect::<Vec<_>>())
    }

    fn exit(&mut self) -> String {
        let exit = match self.below(8) {
            6 => "TCRETURNdi @callee, 0, csr_aapcs, implicit $sp",
            7 => "TCRETURNri $r12, 0, csr_aapcs, implicit $sp",
            _ if self.target == Target::Arm => "BX_RET 14, $noreg",
            _ => "tBX_RET 14, $noreg",
        };
        let unread: u32 = self.bytes.arbitrary::<(u32, u32)>().map_or(0, |(a, b)| a & b);
        let mut line = exit.to_string();
        self.live = Register::named("r12").words | Register::named("lr").words;
        // The last two are the link register and the flags, which are never results.
        for (_, register) in (0..29).zip(every_register()).filter(|(place, _)| unread >> place & 1 == 0) {
            line += &format!(", implicit ${}", register.name);
            self.live |= register.words;
        }
        line
    }

    fn pseudo(&mut self) -> String {
        let rows = match self.below(4) {
            0 | 1 if self.target == Target::Arm => forms::ARM,
            0 | 1 => forms::THUMB,
            2 => forms::VECTOR,
            _ => return self.structure(),
        };
        let &(opcodes, form) = self.pick(rows);
        let opcode = self.word_of(opcodes);
        self.instruction(opcode, form)
    }

    fn structure(&mut self) -> String {
        let row = self.pick(forms::STRUCTURES);
        let (stem, bits, (ending, increment)) = (self.word_of(row.stems), self.pick(row.sizes), self.pick(row.endings));
        let name = format!("{}Pseudo{ending}", stem.replace('*', &bits.to_string()));
        let lanes = if stem.contains("LNq") { 128 } else { 64 } / bits;
        let lane = if stem.contains("LN") { format!("0..{lanes}, ") } else { String::new() };
        let (tuple, base) = (format!("{}, ", row.tuple), if ending.is_empty() { "" } else { "r'" });
        if stem.contains("DUP") || self.below(2) == 0 {
            let kept = if row.keeps { &tuple } else { "" };
            self.instruction(&format!("VLD{name}"), &format!("{tuple}{base} = r', 0, {increment}{kept}{lane}always"))
        } else {
            self.instruction(&format!("VST{name}"), &format!("{base} = r', 0, {increment}{tuple}{lane}always"))
        }
    }

    fn instruction(&mut self, opcode: &str, form: &str) -> String {
        self.tied.clear();
        let (operands, memory) = form.split_at(form.find(" :: ").unwrap_or(form.len()));
        let (results, inputs) = operands.split_once('=').unwrap_or(("", operands));
        let words = |list| str::split(list, ',').map(str::trim).filter(|word| !word.is_empty());
        let results: Vec<_> = words(results).filter_map(|word| Some(Operand::Def("", self.register(word)?))).collect();
        let inputs: Vec<_> = words(inputs).map(|word| self.operand(word)).collect();

        let (live_after, marks) = (self.live, self.below(4) < 3);
        for operand in results.iter().chain(&inputs) {
            self.live &= if let Operand::Def(_, register) = operand { !register.words } else { u128::MAX };
        }
        let [results, inputs] = [results, inputs].map(|operands| {
            let shown = operands.into_iter().map(|operand| {
                let mark = |word, live, register: Register| {
                    format!("{}${}", if marks && register.words & live == 0 { word } else { "" }, register.name)
                };
                match operand {
                    Operand::Def(start, register) => format!("{start}{}", mark("dead ", live_after, register)),
                    Operand::Use(start, register) => {
                        let live = self.live;
                        self.live |= register.words;
                        start + &mark("killed ", live, register)
                    }
                    Operand::Text(text) => text,
                }
            });
            shown.collect::<Vec<_>>().join(", ")
        });
        format!("{results}{}{opcode} {inputs}{memory}", if results.is_empty() { "" } else { " = " })
    }

    /// Half of all registers are among the first few, so that operands often overlap.
    fn register(&mut self, word: &str) -> Option<Register> {
        if let Some(known) = self.tied.iter().find(|known| known.0 == word) {
            return Some(known.1.clone());
        }
        let (kind, places, count) = match word.trim_end_matches('\'') {
            "r" => ('r', 13, 1),
            "pair" => return Some(Register::run('r', 2 * self.below(6), 2)),
            "s" => ('s', 32, 1),
            "d" => ('d', 32, 1),
            quads @ ("q" | "qq" | "qqqq") => ('q', 17 - quads.len() as u32, quads.len() as u32),
            _ => return None,
        };
        let places = *self.pick(&[3, places]);
        let register = Register::run(kind, self.below(places), count);
        self.tied.extend(word.ends_with('\'').then(|| (word.into(), register.clone())));
        Some(register)
    }

    /// Eight bits at an even place.
    fn rotated(&mut self) -> u32 {
        self.below(256).rotate_right(2 * self.below(16))
    }

    fn operand(&mut self, word: &str) -> Operand {
        let number = match word {
            _ if let Some(register) = self.register(word) => return Operand::Use(String::new(), register),
            _ if let Some(name) = word.strip_prefix("sets ") => {
                return Operand::Def("implicit-def ", Register::named(name));
            }
            "reads cpsr" => return Operand::Use("implicit ".into(), Register::named("cpsr")),
            "condition" => return Operand::Use(format!("{}, ", self.below(14)), Register::named("cpsr")),
            "always" => return Operand::Text("14, $noreg".into()),
            "rotated" => self.rotated(),
            "shifted" => self.below(256) << self.below(25),
            // The kind of shift lies below the amount.
            "shift" => 1 + self.below(4) + 8 * (1 + self.below(31)),
            "word" => match self.below(4) {
                0 => self.below(0x10002),
                1 => self.rotated() | self.rotated(),
                2 => (self.rotated() | self.rotated()).wrapping_neg(),
                _ => self.bytes.arbitrary().unwrap_or(0),
            },
            _ if let Some((Ok(least), Ok(end))) = word.split_once("..").map(|(a, b)| (a.parse(), b.parse::<u32>())) => {
                self.bytes.int_in_range(least..=end - 1).unwrap_or(least)
            }
            _ => return Operand::Text(word.into()),
        };
        Operand::Text(number.cast_signed().to_string())
    }
}
