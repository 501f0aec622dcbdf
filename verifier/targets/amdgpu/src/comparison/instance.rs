//! One instruction with its operands chosen, and how its registers answer to the pseudocode's variables.

use fastrand::Rng;
use mirtv_emulation::state::{MEMORY_BYTES, State};
use mirtv_emulation::trial::{Filling, Input};
use mirtv_term::FloatFormat;

use super::evaluate::Variables;
use super::number::{Kind, Number, Type, ones};
use crate::operands::Layout;

/// Where things are in a [`State`]. The result and the three sources have a pair of registers each, from 0 on.
const RESULT: usize = 0;
const MASK: usize = 8;
const VCC: usize = 10;
const SCC: usize = 11;
const EXEC: usize = 12;
const MASK_REGISTER: &str = "$sgpr8_sgpr9";

fn file(opcode: &str) -> &'static str {
    if opcode.starts_with("S_") { "sgpr" } else { "vgpr" }
}

pub fn registers(opcode: &str) -> Vec<String> {
    let numbered = (0..MASK).map(|number| format!("{}{number}", file(opcode)));
    numbered.chain(["sgpr8", "sgpr9", "vcc", "scc", "exec"].map(String::from)).collect()
}

/// The pseudocode's names for LLVM's operands. `D0` is tied to the result, and `K` is a literal.
fn roles(opcode: &str) -> &'static [&'static str] {
    let has = |parts: &[&str]| parts.iter().any(|part| opcode.contains(part));
    match () {
        () if has(&["MK_F"]) => &["S0", "K", "S1"],
        () if has(&["AK_F"]) => &["S0", "S1", "K"],
        () if has(&["MAC_", "DOT2C", "DOT4C", "DOT8C"]) => &["S0", "S1", "D0"],
        () if has(&["BITSET"]) => &["S0", "D0"],
        () if has(&["ADDK", "MULK"]) => &["D0", "K"],
        () if has(&["CMPK"]) => &["S0", "K"],
        () => &["S0", "S1", "S2", "K"],
    }
}

/// What an instruction leaves.
#[derive(Clone, Copy, Debug)]
pub struct Results {
    pub value: u128,
    pub carry: bool,
    pub scc: bool,
}

pub struct Instance<'o> {
    opcode: &'o str,
    layout: Layout,
    results: Vec<&'o str>,
    /// The first register of the lane mask that it reads or writes.
    mask: usize,
    inputs: Vec<Input>,
    /// What the pseudocode reads from the instruction itself.
    fields: Variables,
    pub text: String,
}

fn pair(state: &State, place: usize) -> Option<u128> {
    Some(state.registers[place]? | state.registers[place + 1]? << 32)
}

impl<'o> Instance<'o> {
    pub fn new(opcode: &'o str, signature: &'o str, layout: Layout, rng: &mut Rng) -> Self {
        let (results, sources) = signature.split_once('=').expect("a signature has an `=`");
        let (results, sources): (Vec<_>, Vec<_>) = (results.split(',').collect(), sources.split(',').collect());
        let names_mask = matches!((layout, results[0]), (Layout::Long | Layout::OpSel, _) | (Layout::Sdwa, "mask"));
        let (mask, fields) = (if names_mask { MASK } else { VCC }, Variables::default());
        let mut instance = Instance { opcode, layout, results, mask, inputs: Vec::new(), fields, text: String::new() };
        let mut operands: Vec<_> = (0..sources.len()).flat_map(|at| instance.source(&sources, at, rng)).collect();
        operands.extend(instance.controls(sources.len()));
        let result = |&word: &&str| match word {
            "scc" => None,
            "mask" => names_mask.then(|| MASK_REGISTER.to_owned()),
            _ => Some(instance.register(RESULT, instance.width(word))),
        };
        let defined: Vec<_> = instance.results.iter().filter_map(result).collect();
        let left = if defined.is_empty() { String::new() } else { format!("{} = ", defined.join(", ")) };
        instance.text = format!("{left}{opcode} {}, implicit-def $vcc, implicit-def $scc", operands.join(", "));
        instance
    }

    pub fn has_fields(&self) -> bool {
        !self.fields.is_empty()
    }

    fn width(&self, word: &str) -> u32 {
        word[1..].parse().map_or(1, |bits: u32| if self.layout == Layout::Packed { 2 * bits } else { bits })
    }

    fn register(&self, place: usize, width: u32) -> String {
        let file = file(self.opcode);
        if width > 32 { format!("${file}{place}_{file}{}", place + 1) } else { format!("${file}{place}") }
    }

    /// A source, after its modifiers if it has any.
    fn source(&mut self, sources: &[&str], at: usize, rng: &mut Rng) -> Vec<String> {
        let (word, role) = (sources[at], roles(self.opcode)[at]);
        if word == "mask" {
            return (self.mask == MASK).then(|| MASK_REGISTER.to_owned()).into_iter().collect();
        }
        let lane = word[1..].parse().expect("a source has a width");
        let format = FloatFormat::of_width(lane).filter(|_| word.starts_with('f') || self.opcode.contains("_MIX"));
        let place = role.strip_prefix('S').map_or(RESULT, |number| 2 + 2 * number.parse::<usize>().expect("a number"));
        let input =
            Input { place, width: self.width(word), filling: format.map_or(Filling::Integers(lane), Filling::Floats) };
        if role == "K" {
            let literal = input.draw(rng).low();
            // A truth table is kept in the fields of three modifiers.
            let fields = [("SIMM16", 0), ("SIMM32", 0), ("INST.NEG", 0), ("INST.ABS", 3), ("INST.OMOD", 6)];
            self.fields.extend(fields.map(|(name, low)| (name.to_owned(), Number::unsigned(32, literal >> low))));
            // Some manuals take a 16-bit literal for the last source.
            if self.opcode.starts_with("S_") && sources.len() == 2 {
                let name = if roles(self.opcode)[0] == "D0" { "S0" } else { "S1" };
                self.fields.insert(name.to_owned(), Number::unsigned(32, literal));
            }
            return vec![literal.to_string()];
        }
        let register = self.register(place, input.width);
        self.inputs.push(input);
        let modifiers = match self.layout {
            Layout::Short => None,
            Layout::Long => sources.iter().any(|word| word.starts_with('f')).then_some(0),
            Layout::Sdwa => (at < 2).then_some(0),
            Layout::OpSel => Some(0),
            Layout::Mixed if self.opcode.contains("_MIX") => {
                Some(self.draw_flag("OPSEL", at, rng) << 2 | self.draw_flag("OPSEL_HI", at, rng) << 3)
            }
            Layout::Mixed if self.opcode.contains("_IU") && at < 2 => Some(8 | self.draw_flag("NEG", at, rng)),
            Layout::Packed | Layout::Mixed => Some(8),
        };
        modifiers.map(|bits| bits.to_string()).into_iter().chain([register]).collect()
    }

    fn draw_flag(&mut self, field: &str, at: usize, rng: &mut Rng) -> u128 {
        let flag = rng.u128(..2);
        self.fields.entry(field.to_owned()).or_insert(Number::unsigned(3, 0)).bits |= flag << at;
        flag
    }

    /// The operands after the sources, set to do nothing.
    fn controls(&self, sources: usize) -> Vec<String> {
        let result_fields: &[_] = if self.results[0] == "mask" { &[] } else { &["6", "0"] };
        let controls = match self.layout {
            Layout::Short | Layout::Long => vec![],
            Layout::Mixed if self.opcode.contains("_MIX") && self.opcode.contains("F16") => vec!["0", "$vgpr0"],
            Layout::OpSel | Layout::Packed | Layout::Mixed => vec!["0"],
            Layout::Sdwa => [&["0"], result_fields, &["6", "6"][..sources.min(2)]].concat(),
        };
        controls.into_iter().map(String::from).collect()
    }

    /// Bits that no operand covers are random, so it shows if either side reads them. Some sources are equal, and
    /// sometimes all the floats are zeros of either sign.
    pub fn draw_state(&self, rng: &mut Rng) -> State {
        let mut registers: Vec<_> = (0..=EXEC).map(|_| Some(rng.u32(..).into())).collect();
        (registers[SCC], registers[EXEC]) = (Some(rng.bool().into()), Some(1));
        let (mut state, mut last) = (State { registers, memory: [0; MEMORY_BYTES] }, None);
        let all_zeros = rng.u8(..12) == 0;
        for input in &self.inputs {
            let drawn = match input.filling {
                Filling::Floats(format) if all_zeros => {
                    (rng.u128(..2) << format.width() | rng.u128(..2)) << (format.width() - 1)
                }
                _ => last.filter(|_| rng.u8(..8) == 0).unwrap_or_else(|| input.draw(rng).low()),
            };
            let value = u128::from(rng.u64(..)) & !ones(input.width) | drawn & ones(input.width);
            state.registers[input.place..][..2].copy_from_slice(&[Some(value & ones(32)), Some(value >> 32)]);
            last = Some(drawn);
        }
        state
    }

    /// The sources that are in registers, at their own types.
    pub fn sources(&self, state: &State) -> Vec<Number> {
        let source = |input: &Input| {
            let is_float = matches!(input.filling, Filling::Floats(format) if format.width() == input.width);
            let kind = if is_float { Kind::Float } else { Kind::Unsigned };
            Some(Type(kind, input.width).view(pair(state, input.place)?))
        };
        self.inputs.iter().filter_map(source).collect()
    }

    pub fn variables(&self, state: &State) -> Variables {
        let old = pair(state, RESULT).map(|old| old & ones(self.width(self.results[0]).max(32)));
        // An accumulator is both the third source and the result.
        let third = if roles(self.opcode).get(2) == Some(&"D0") { RESULT } else { 6 };
        let sources = [("S0", 2), ("S1", 4), ("S2", third), ("S[0]", 2), ("S[1]", 4), ("S[2]", third)];
        let pairs = sources.map(|(name, place)| (name, pair(state, place)));
        let bits = [("VCC", self.mask), ("D1", self.mask), ("SCC", SCC)].map(|(name, at)| (name, state.registers[at]));
        let variable = |(name, bits): (&str, Option<u128>)| Some((name.to_owned(), Number::unsigned(64, bits?)));
        pairs.into_iter().chain([("D0", old)]).chain(bits).filter_map(variable).chain(self.fields.clone()).collect()
    }

    /// `None` if our meaning gives no constant.
    pub fn ours(&self, state: &State) -> Option<Results> {
        let (mask, scc) = (state.registers[self.mask]?, state.registers[SCC]?);
        let value = if self.results[0] == "mask" { mask } else { pair(state, RESULT)? };
        Some(self.results(value, mask, scc))
    }

    pub fn theirs(&self, variables: &Variables) -> Results {
        let carry = if self.opcode.starts_with("V_MAD") { "D1" } else { "VCC" };
        // A few entries call the result `D`.
        let value = variables.get("D").unwrap_or(&variables["D0"]);
        self.results(value.bits, variables[carry].bits, variables["SCC"].bits)
    }

    fn results(&self, value: u128, mask: u128, scc: u128) -> Results {
        let value = if self.results[0] == "scc" { 0 } else { value & ones(self.width(self.results[0])) };
        Results { value, carry: self.results.len() > 1 && mask & 1 == 1, scc: scc & 1 == 1 }
    }

    /// The lanes of a result: floats, if it has any.
    pub fn lanes(&self, results: Results) -> Vec<Number> {
        let ty = match Type::named(self.results[0]) {
            _ if self.opcode.contains("MIX_F32") => Type(Kind::Float, 32),
            _ if ["RTZ_F16", "PACK_B32_F16", "_MIX"].iter().any(|part| self.opcode.contains(part)) => {
                Type(Kind::Float, 16)
            }
            ty => ty.unwrap_or(Type(Kind::Unsigned, 1)),
        };
        (0..self.width(self.results[0])).step_by(ty.1 as usize).map(|low| ty.view(results.value >> low)).collect()
    }

    pub fn agree(&self, a: Results, b: Results) -> bool {
        let same = |(a, b): (Number, Number)| a.is_like(b);
        (a.carry, a.scc) == (b.carry, b.scc) && self.lanes(a).into_iter().zip(self.lanes(b)).all(same)
    }
}
