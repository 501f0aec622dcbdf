//! The sizes in which an operation comes, and how LLVM spells them in opcodes.

use super::Shape;

/// Sizes of lane. Each is its number of bits, and `|` makes sets of them.
pub const B: u32 = 8;
pub const H: u32 = 16;
pub const S: u32 = 32;
pub const D: u32 = 64;
pub const ANY: u32 = B | H | S | D;

/// The sizes of lane that a variant takes as a scalar, in a D register and in a Q register.
#[derive(Clone, Copy)]
pub struct Sizes(pub u32, pub u32, pub u32);

pub const fn scalars(sizes: u32) -> Sizes {
    Sizes(sizes, 0, 0)
}

pub const fn vectors(sizes: u32) -> Sizes {
    both(0, sizes)
}

pub const fn both(scalars: u32, vectors: u32) -> Sizes {
    Sizes(scalars, vectors & !D, vectors)
}

impl Sizes {
    pub fn arrangements(self) -> impl Iterator<Item = Shape> {
        [B, H, S, D].into_iter().flat_map(move |bits| {
            let widths = [(self.0, bits), (self.1, 64), (self.2, 128)];
            widths
                .into_iter()
                .filter(move |(sizes, _)| sizes & bits != 0)
                .map(move |(_, all)| Shape::filling(all, bits))
        })
    }
}

/// How many lanes a widening operation takes: of a Q register, only half.
pub fn narrow_lanes(arrangement: Shape) -> u32 {
    if arrangement.width() == 128 { arrangement.lanes / 2 } else { arrangement.lanes }
}

/// Appends `template` to `name`. With four lanes of 16 bits, `<i>` is `v4i16`, `<f>` is `v4f16`, `<wide>` is `v4i32`,
/// `<merged>` is `v2i32`, `<lanes>` is `4`, `<bits>` is `16`, `<L>` is `H` and `<l>` is `h`. The register is `<R>`,
/// here `D`, or `<r>`. `<k>` is `h`, and `f` for wider floats.
fn spell(name: &mut String, template: &str, arrangement: Shape) {
    let size = |number: u32| number.ilog2() as usize;
    let digits = |number| ["1", "2", "4", "8", "16", "32", "64", "128"][size(number)];
    let vector = |lanes, kind, bits| ["v", digits(lanes), kind, digits(bits)];
    let Shape { lanes, bits } = arrangement;
    for (at, part) in template.split(['<', '>']).enumerate() {
        match part {
            _ if at % 2 == 0 => name.push_str(part),
            "i" | "f" => name.extend(vector(lanes, part, bits)),
            "wide" => name.extend(vector(narrow_lanes(arrangement), "i", 2 * bits)),
            "merged" => name.extend(vector(lanes / 2, "i", 2 * bits)),
            "lanes" => name.push_str(digits(lanes)),
            "bits" => name.push_str(digits(bits)),
            "L" => name.push(['B', 'H', 'S', 'D'][size(bits / 8)]),
            "l" => name.push(['b', 'h', 's', 'd'][size(bits / 8)]),
            "R" => name.push(if arrangement.width() == 128 { 'Q' } else { 'D' }),
            "r" => name.push(if arrangement.width() == 128 { 'q' } else { 'd' }),
            "k" => name.push(if bits == H { 'h' } else { 'f' }),
            other => unreachable!("<{other}> spells nothing"),
        }
    }
}

/// The opcode that `template` spells after `stem`.
pub fn opcode(stem: &str, template: &str, arrangement: Shape) -> String {
    let mut name = String::with_capacity(24);
    name.push_str(stem);
    spell(&mut name, template, arrangement);
    name
}
