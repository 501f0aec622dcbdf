//! One use of a generic opcode: its form with types and immediates chosen, and the Machine IR that says so.

use fastrand::Rng;
use mirtv_emulation::state::RECORD;
use mirtv_emulation::trial::{Filling, Input};
use mirtv_term::samples::sample;
use mirtv_term::{Bits, FloatFormat};

/// Each operand has this many bytes of scratch memory, in order. The results' follow, from [`RESULTS`] on.
pub const CELL: usize = 16;
pub const RESULTS: usize = 4 * CELL;

/// The lanes, the width of `i` and the width of `f` that a form is tried with.
const SHAPES: [(u32, u32, u32); 9] = [
    (1, 8, 16),
    (1, 32, 32),
    (1, 64, 64),
    (1, 13, 64),
    (1, 128, 32),
    (1, 16, 32),
    (4, 16, 16),
    (2, 64, 64),
    (4, 32, 32),
];

const INTEGER_PREDICATES: &str = "eq ne ult ule ugt uge slt sle sgt sge";
const FLOAT_PREDICATES: &str = "false oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une true";

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Integer,
    Float,
    Pointer,
}

#[derive(Clone, Copy)]
pub struct Type {
    pub kind: Kind,
    pub lanes: u32,
    pub bits: u32,
}

impl Type {
    pub const POINTER: Type = Type { kind: Kind::Pointer, lanes: 1, bits: 64 };

    pub fn integer(lanes: u32, bits: u32) -> Type {
        Type { kind: Kind::Integer, lanes, bits }
    }

    pub fn width(self) -> u32 {
        self.lanes * self.bits
    }

    pub fn ir(self) -> String {
        self.of_lanes(match (self.kind, self.bits) {
            (Kind::Integer, bits) => format!("i{bits}"),
            (Kind::Pointer, _) => "ptr".into(),
            (Kind::Float, 16) => "half".into(),
            (Kind::Float, 32) => "float".into(),
            (Kind::Float, _) => "double".into(),
        })
    }

    fn mir(self) -> String {
        self.of_lanes(if self.kind == Kind::Pointer { "p0".into() } else { format!("s{}", self.bits) })
    }

    fn of_lanes(self, lane: String) -> String {
        if self.lanes == 1 { lane } else { format!("<{} x {lane}>", self.lanes) }
    }

    /// Edge cases and random values. Shift amounts and field sizes mean something only when small, so many are.
    pub fn draw(self, rng: &mut Rng) -> Bits {
        if self.kind == Kind::Integer && self.bits > 1 && rng.u8(..3) == 0 {
            let lanes = (0..self.lanes).map(|_| Bits::new(self.bits, rng.u32(..=self.bits / 2).into()));
            return lanes.reduce(|low, high| low.concat(&high)).expect("a lane");
        }
        let format = FloatFormat::of_width(self.bits).filter(|_| self.kind == Kind::Float);
        Input { place: 0, width: self.width(), filling: format.map_or(Filling::Integers(self.bits), Filling::Floats) }
            .draw(rng)
    }
}

pub enum Operand {
    /// A register that is filled from the operand's cell.
    Variable(Type),
    /// A register that holds the same address or number in every case.
    Fixed(Type, u64),
    Immediate(u32),
    /// As MIR writes it, and as IR does.
    Literal(String, String),
}

pub struct Instance<'f> {
    pub opcode: &'f str,
    pub operation: &'f str,
    pub results: Vec<Type>,
    pub operands: Vec<Operand>,
    /// The form's `f` if it has one, and otherwise its `i`.
    pub main: Type,
}

/// Whether IR has the operation at these types, and AArch64 does it without a library.
fn suits(types: &str, operation: &str, lanes: u32, bits: u32) -> bool {
    let is = |words: &[&str]| words.iter().any(|word| operation.contains(word));
    let needs = [
        (types.contains('v'), lanes > 1),
        (types.contains('p'), bits == 64),
        (types.contains('f') || is(&["div", "rem"]), bits <= 64),
        (types == "i=#" || types == "f=#", lanes == 1),
        (is(&["atomicrmw", "cmpxchg"]), lanes == 1 && bits.is_power_of_two()),
        (is(&["load", "store"]), bits.is_multiple_of(8)),
        (is(&["memcpy", "memmove"]), lanes == 1),
        (is(&["memset"]), bits == 8),
        (is(&["bswap"]), bits.is_multiple_of(16)),
        (is(&["div.fix"]), bits <= 16),
        // SelectionDAG is wrong at 128 bits, as docs/findings.md says.
        (is(&["umul.fix.sat"]), bits <= 64),
        (is(&["lround", "lrint"]), lanes == 1 && bits == 64),
    ];
    needs.iter().all(|&(applies, holds)| !applies || holds)
}

impl<'f> Instance<'f> {
    /// An instance for each shape that suits the form, which is given without its `ir`.
    pub fn all(opcode: &'f str, form: &'f str, rng: &mut Rng) -> Vec<Self> {
        SHAPES.iter().filter_map(|&shape| Instance::new(opcode, form, shape, rng)).collect()
    }

    fn new(opcode: &'f str, form: &'f str, (lanes, bits, float): (u32, u32, u32), rng: &mut Rng) -> Option<Self> {
        let (types, operation) = form.split_once(' ').expect("a form has an operation");
        let (results, operands) = types.split_once('=').expect("a form has an equals sign");
        let floats = |lanes, bits| Type { kind: Kind::Float, lanes, bits };
        let type_of = |letter: &str| {
            let ty = match letter {
                "i" if types.contains('v') => Type::integer(1, lanes * bits),
                "i" | "v" => Type::integer(lanes, bits),
                "I" => Type::integer(lanes, 2 * bits),
                "e" => Type::integer(1, bits),
                "b" => Type::integer(lanes, 1),
                "w" => Type::integer(lanes, 32),
                "f" | "vf" => floats(lanes, float),
                "F" => (float < 64).then(|| floats(lanes, 2 * float))?,
                "ef" => floats(1, float),
                "p" => Type { lanes, ..Type::POINTER },
                _ => panic!("the form of {opcode} has the unknown letter `{letter}`"),
            };
            (ty.width() as usize <= 8 * CELL).then_some(ty)
        };
        let main = type_of(if types.contains('f') { "f" } else { "i" })?;
        let results = results.split_terminator(',').map(type_of).collect::<Option<_>>()?;
        let mut instance = Instance { opcode, operation, results, operands: Vec::new(), main };
        for letter in operands.split(',') {
            let operand = instance.constant(letter, lanes, rng).or_else(|| type_of(letter).map(Operand::Variable))?;
            instance.operands.push(operand);
        }
        suits(types, operation, lanes, bits).then_some(instance)
    }

    /// The next operand, if its letter stands for something that is the same in every case.
    fn constant(&self, letter: &str, lanes: u32, rng: &mut Rng) -> Option<Operand> {
        let (is_range, cell) = (self.operation.starts_with("@llvm.mem"), CELL as u64);
        Some(match letter {
            // The source of a copy may overlap its destination.
            "m" if is_range && !self.operands.is_empty() => Operand::Fixed(Type::POINTER, RECORD + rng.u64(..2 * cell)),
            "m" => Operand::Fixed(Type::POINTER, RECORD + cell * self.operands.len() as u64),
            "x" => Operand::Fixed(Type::integer(1, 64), rng.u64(..if is_range { cell } else { lanes.into() })),
            "#" if self.operation == "$1" => {
                let text = format!("{} {}", self.main.ir(), literal(self.main, rng));
                Operand::Literal(text.clone(), text)
            }
            "#" if is_range => Operand::Immediate(0),
            "#" if self.main.kind == Kind::Float => Operand::Immediate(rng.u32(..1 << 10)),
            "#" => Operand::Immediate(rng.u32(1..self.main.bits)),
            "?" => {
                let is_float = self.main.kind == Kind::Float;
                let (kind, names) = if is_float { ("float", FLOAT_PREDICATES) } else { ("int", INTEGER_PREDICATES) };
                let name = rng.choice(names.split(' ').collect::<Vec<_>>())?;
                Operand::Literal(format!("{kind}pred({name})"), name.into())
            }
            "mask" => {
                let pick = |_| if rng.u8(..8) == 0 { "undef".into() } else { rng.u32(..2 * lanes).to_string() };
                let picks: Vec<String> = (0..lanes).map(pick).collect();
                let ir = format!("<{lanes} x i32> <i32 {}>", picks.join(", i32 "));
                Operand::Literal(format!("shufflemask({})", picks.join(", ")), ir)
            }
            _ => return None,
        })
    }

    pub fn instruction(&self) -> String {
        let results = self.results.iter().enumerate().map(|(at, ty)| format!("%r{at}:_({})", ty.mir()));
        let operands = self.operands.iter().enumerate().map(|(at, operand)| match operand {
            Operand::Variable(ty) | Operand::Fixed(ty, _) => format!("%a{at}:_({})", ty.mir()),
            Operand::Immediate(value) => value.to_string(),
            Operand::Literal(mir, _) => mir.clone(),
        });
        let (results, operands) = (results.collect::<Vec<_>>().join(", "), operands.collect::<Vec<_>>().join(", "));
        let equals = if results.is_empty() { "" } else { " = " };
        format!("{results}{equals}{} {operands}{}", self.opcode, self.memory_operands())
    }

    fn memory_operands(&self) -> String {
        let accesses = [
            ("load", "load"),
            ("store", "store"),
            ("memset", "store"),
            ("memcpy", "store (s8)), (load"),
            ("memmove", "store (s8)), (load"),
            ("atomicrmw", "load store seq_cst"),
            ("cmpxchg", "load store seq_cst seq_cst"),
        ];
        let found = accesses.iter().find(|(word, _)| self.operation.contains(word));
        found.map_or(String::new(), |(_, access)| format!(" :: ({access} ({}), align 1)", self.main.mir()))
    }
}

/// IR writes a `float` as the `double` of the same value.
fn literal(ty: Type, rng: &mut Rng) -> String {
    match (ty.kind, ty.bits) {
        (Kind::Float, 16) => format!("0xH{:04X}", ty.draw(rng).low()),
        (Kind::Float, 32) => format!("0x{:016X}", f64::from(f32::from_bits(ty.draw(rng).low() as u32)).to_bits()),
        (Kind::Float, _) => format!("0x{:016X}", ty.draw(rng).low()),
        _ => sample(rng, ty.bits).to_i128().to_string(),
    }
}
