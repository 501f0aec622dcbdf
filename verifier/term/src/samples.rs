//! Pseudo-random values that favour edge cases.

use std::hash::{BuildHasher, Hash};

use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use crate::{Bits, FloatFormat, Op, Term, Valuation};

fn uniform(rng: &mut Rng, width: u32) -> Bits {
    match width {
        0..=128 => Bits::new(width, rng.u128(..)),
        _ => Bits::new(128, rng.u128(..)).concat(&uniform(rng, width - 128)),
    }
}

pub fn float(rng: &mut Rng, format: FloatFormat) -> Bits {
    let width = format.width();
    let exponent = match rng.u8(..8) {
        0 => 0,
        1 => 2 * format.bias() + 1,
        2 => format.bias() + rng.i32(..=66).clamp(0, format.bias()),
        3 => format.bias() + rng.i32(0..=format.bias().min(66)),
        _ => format.bias() + rng.i32(-3..8),
    };
    let fraction = uniform(rng, format.fraction_bits).shl(rng.u32(..2) * rng.u32(..=format.fraction_bits + 4));
    fraction.concat(&Bits::new(format.exponent_bits, exponent as u128)).resize(width).or(&Bits::new(
        width,
        rng.u128(..2),
    )
    .shl(width - 1))
}

/// A value that is likelier than chance to be small, extreme, a float of ordinary size or made of such parts.
pub fn sample(rng: &mut Rng, width: u32) -> Bits {
    let near = |rng: &mut Rng, value: Bits| value.add(&Bits::signed(width, rng.i128(-1..=1)));
    match (rng.u8(..12), FloatFormat::of_width(width)) {
        (0, _) => Bits::signed(width, rng.i128(-2..=2)),
        (1 | 2, _) => Bits::new(width, rng.u128(..70)),
        (3, _) => {
            let power = Bits::new(width, 1).shl(rng.u32(..width));
            near(rng, power)
        }
        (4, _) => near(rng, Bits::sign_mask(width)),
        (5, _) => uniform(rng, width).ashr(rng.u32(..width)),
        (6, Some(format)) => float(rng, format),
        (7..=9, _) if width >= 16 => sample(rng, width / 2).concat(&sample(rng, width - width / 2)),
        _ => uniform(rng, width),
    }
}

/// Floats of `lane_bits` bits side by side: either the special values, or ordinary numbers of about one size.
pub fn floats(rng: &mut Rng, width: u32, lane_bits: u32, special: bool) -> Bits {
    let Some(format) = FloatFormat::of_width(lane_bits.min(width)) else { return sample(rng, width) };
    let bits = format.width();
    let one = Bits::new(bits, format.bias() as u128).shl(format.fraction_bits);
    let lane = |_| {
        let magnitude = match rng.u8(..10) {
            _ if !special => one.add(&uniform(rng, format.fraction_bits + 1).resize(bits)),
            0..=3 => Bits::zero(bits),
            4 | 5 => one.clone(),
            6 => format.infinity(),
            7 => format.default_nan(),
            _ => float(rng, format),
        };
        magnitude.xor(&Bits::new(bits, rng.u128(..2)).shl(bits - 1))
    };
    (0..width.div_ceil(bits))
        .map(lane)
        .reduce(|low, high| low.concat(&high))
        .map_or_else(|| Bits::zero(width), |all| all.resize(width))
}

/// A generator that depends only on `seed` and `what`.
pub fn rng_for(seed: u64, what: impl Hash) -> Rng {
    let mut rng = Rng::with_seed(FxBuildHasher.hash_one((seed, what, seed)));
    rng.fork()
}

/// Gives everything a value that depends only on its identity and a seed.
pub struct Sampled {
    pub seed: u64,
    /// Whether to treat every memory as unrelated to every other, which is quick and enough for telling terms apart.
    pub opaque_memory: bool,
}

impl Sampled {
    /// The first seeds give uniform values, and the late ones floats.
    fn draw(&self, width: u32, what: impl Hash) -> Bits {
        let mut rng = rng_for(self.seed, what);
        match self.seed {
            0 | 1 => uniform(&mut rng, width),
            seed if seed >= 16 => floats(&mut rng, width, [32, 64][seed as usize % 2], seed % 8 < 6),
            _ => sample(&mut rng, width),
        }
    }
}

impl<'a> Valuation<'a> for Sampled {
    fn variable(&mut self, variable: Term<'a>) -> Bits {
        self.draw(variable.width(), variable.op())
    }

    fn byte(&mut self, memory: Term<'a>, address: &Bits) -> u8 {
        let address = address.low() as u64;
        (self.draw(64, (memory.id(), address / 8)).low() >> (8 * (address % 8))) as u8
    }

    fn function(&mut self, function: u64, width: u32, args: &[Bits]) -> Bits {
        self.draw(width, (function, args))
    }

    fn is_opaque(&self, memory: Term<'a>) -> bool {
        self.opaque_memory || matches!(memory.op(), Op::Var(_))
    }
}
