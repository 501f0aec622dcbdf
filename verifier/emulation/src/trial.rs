//! Drawing cases for an opcode, and working out what our meanings expect of them.

use std::ops::RangeInclusive;

use fastrand::Rng;
use mirtv_ir::{File, Name};
use mirtv_machine::{Fault, Objects, Program, Result};
use mirtv_term::samples::{float as sample_float, rng_for, sample};
use mirtv_term::{Bits, FloatFormat, Terms};

use crate::interpreter::{Interpreter, Run};
use crate::state::{MEMORY_BYTES, RECORD, State};
use crate::{Comparison, Effort};

/// How often operands are drawn before it is taken that the meaning accepts none.
const ATTEMPTS: usize = 200;

/// Where in scratch memory the first access is aimed: aligned for any instruction, and with room on both sides.
const AIM: usize = 32;

/// What a register that a snippet reads should hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Filling {
    Integers(u32),
    Floats(FloatFormat),
    /// Whatever brings the first access to scratch memory.
    Base,
}

impl Filling {
    /// What a form's word asks for, in a register of `width` bits.
    pub fn of_word(word: &str, width: u32) -> Filling {
        let number = |text: &str| text.parse().unwrap_or_else(|_| panic!("`{word}` has no lane size"));
        match word.split_once(':').map(|(_, lanes)| (lanes, lanes.strip_prefix('f'))) {
            _ if word.starts_with('p') => Filling::Base,
            Some((_, Some(bits))) => Filling::Floats(FloatFormat::of_width(number(bits)).expect("the size of a float")),
            Some((bits, None)) => Filling::Integers(number(bits)),
            None => Filling::Integers(width),
        }
    }
}

pub fn immediate(ranges: &[RangeInclusive<i64>], rng: &mut Rng) -> i64 {
    let range = ranges[rng.usize(..ranges.len())].clone();
    match (rng.u8(..8), sample(rng, 64).to_i128() as i64) {
        (0, _) => *range.start(),
        (1, _) => *range.end(),
        (2..=4, edge) if range.contains(&edge) => edge,
        _ => rng.i64(range),
    }
}

pub struct Input {
    /// In the layout's registers.
    pub place: usize,
    /// How many low bits are read. The others are random.
    pub width: u32,
    pub filling: Filling,
}

pub struct Snippet {
    /// The instruction under test, for reports.
    pub instruction: String,
    /// The blocks of a function that runs it and returns.
    pub body: String,
    pub inputs: Vec<Input>,
}

pub struct Case {
    pub initial: State,
    pub expected: State,
}

pub struct Trial {
    pub opcode: Name,
    pub snippet: Snippet,
    pub cases: Vec<Case>,
}

impl Snippet {
    pub fn function(&self, name: &str) -> String {
        let body: String = self.body.lines().flat_map(|line| ["  ", line, "\n"]).collect();
        format!("---\nname: {name}\nbody: |\n{body}...\n")
    }
}

impl Input {
    pub fn draw(&self, rng: &mut Rng) -> Bits {
        let lane = |rng: &mut Rng| match self.filling {
            Filling::Floats(format) if rng.u8(..4) > 0 => sample_float(rng, format),
            Filling::Floats(format) => sample(rng, format.width()),
            Filling::Integers(bits) => sample(rng, bits),
            Filling::Base => Bits::zero(self.width),
        };
        let mut value = lane(rng);
        while value.width() < self.width {
            value = value.concat(&lane(rng));
        }
        value.resize(self.width)
    }
}

impl Comparison<'_> {
    /// None if the form is not for this host.
    pub fn trials(&self, opcode: &Name, form: &str, effort: Effort) -> std::result::Result<Vec<Trial>, String> {
        let (mut rng, mut trials, mut refusals) = (rng_for(effort.seed, opcode), Vec::new(), 0);
        while trials.len() < effort.operand_choices {
            let Some(snippet) = self.host.snippet(opcode, form, &mut rng) else { break };
            match self.cases(&snippet, effort.states, &mut rng) {
                Ok(cases) => {
                    trials.push(Trial { opcode: opcode.clone(), snippet, cases });
                    refusals = 0;
                }
                Err(Fault::Malformed(_) | Fault::Unsupported(_)) if refusals < ATTEMPTS => refusals += 1,
                Err(fault) => return Err(format!("{}\n    {fault:?}", snippet.instruction)),
            }
        }
        Ok(trials)
    }

    fn cases(&self, snippet: &Snippet, count: usize, rng: &mut Rng) -> Result<Vec<Case>> {
        let (text, terms) = (snippet.function("snippet"), Terms::default());
        let file = File::parse_for(&text, Some(self.host.triple())).expect("a snippet is a file");
        let function = file.functions[0].parse(&file.module).unwrap_or_else(|error| panic!("{text}{error}"));
        let program =
            Program::alone(mirtv_machine::Input::new(&file.module, &function), self.model, Default::default());
        let objects = Objects::new(&terms, &program, &program, true);
        let run =
            |state: &State| Interpreter::new(&terms, self.model, &self.layout, state.clone()).run(&program, &objects);
        let case = |_| {
            let mut initial = self.draw_state(&snippet.inputs, rng);
            if let Some(base) = snippet.inputs.iter().find(|input| input.filling == Filling::Base) {
                let Run { first_address, .. } = run(&initial)?;
                let aimed = (RECORD + AIM as u64).wrapping_sub(first_address.unwrap_or(0));
                initial.registers[base.place] = Some(Bits::new(base.width, aimed.into()).low());
            }
            match run(&initial)? {
                Run { strayed: true, .. } => Err(Fault::Stuck("an access misses scratch memory")),
                Run { state, .. } => Ok(Case { initial, expected: state }),
            }
        };
        (0..count).map(case).collect()
    }

    /// Comparisons need equal values, so some inputs are copies of others, and memory is sometimes a copy of them.
    fn draw_state(&self, inputs: &[Input], rng: &mut Rng) -> State {
        let random = |&(_, unit): &(_, usize)| Some(rng.u128(..) >> (128 - self.model.units[unit].width));
        let mut state =
            State { registers: self.layout.registers.iter().map(random).collect(), memory: [0; MEMORY_BYTES] };
        let mut values: Vec<Bits> = Vec::new();
        for input in inputs {
            let earlier = rng.choice(&values).filter(|_| input.filling != Filling::Base && rng.u8(..8) == 0);
            let value = earlier.map_or_else(|| input.draw(rng), |earlier| earlier.resize(input.width));
            let register = &mut state.registers[input.place];
            *register = register.map(|rest| rest & !Bits::ones(input.width).low() | value.low());
            values.push(value);
        }
        for word in state.memory.chunks_mut(8) {
            word.copy_from_slice(&(if rng.bool() { sample(rng, 64).low() as u64 } else { rng.u64(..) }).to_le_bytes());
        }
        if !values.is_empty() && rng.bool() {
            let copied = values[rng.usize(..values.len())..].iter();
            let bytes = copied.flat_map(|value| value.low().to_le_bytes().into_iter().take(value.width() as usize / 8));
            state.memory[AIM..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
        }
        state
    }
}
