//! Choosing types.

use super::Generator;
use crate::Target;
use crate::program::{Kind, Type};
use crate::table::{Domain, Related};

const MACHINE_WIDTHS: &[u32] = &[32, 64, 8, 16];
/// Those on each side of a machine width, and some between.
const ODD_WIDTHS: &[u32] = &[128, 1, 128, 2, 3, 7, 9, 15, 17, 24, 31, 33, 48, 63, 65, 96, 127];
const ODD_LENGTHS: &[u32] = &[2, 3, 4, 3, 5, 6, 7, 8];
const MAX_INTEGER_BITS: u32 = 128;
const MAX_VECTOR_BITS: u32 = 512;

impl Generator<'_, '_> {
    fn is_odd(&mut self, times: u32) -> bool {
        self.profile.odd_types && self.one_in(times)
    }

    fn integer_bits(&mut self, odd_one_in: u32) -> u32 {
        match self.is_odd(odd_one_in) {
            true if self.one_in(4) => 1 + self.below(MAX_INTEGER_BITS),
            true => self.pick(ODD_WIDTHS),
            false => self.pick(MACHINE_WIDTHS),
        }
    }

    fn float_widths(&self) -> &'static [u32] {
        match self.profile.target {
            Target::AArch64 => &[32, 64, 32, 64, 32, 64, 16, 128],
            // ARM's runtime library lacks conversions of halves that llc calls.
            Target::Arm | Target::Thumb2 if self.profile.defined => &[32, 64],
            _ => &[32, 64, 32, 16],
        }
    }

    fn scalar(&mut self, kind: Kind, odd_one_in: u32) -> Type {
        match kind {
            Kind::Float => Type::float(self.pick(self.float_widths())),
            _ => Type::integer(self.integer_bits(odd_one_in)),
        }
    }

    fn vector(&mut self, kind: Kind) -> Type {
        let lane = self.scalar(kind, 8);
        let lanes = if self.is_odd(3) { self.pick(ODD_LENGTHS) } else { self.pick(&[128, 64]) / lane.bits };
        lane.times(lanes.min(16).min(MAX_VECTOR_BITS / lane.bits).max(2))
    }

    fn scalar_or_vector(&mut self, kind: Kind) -> Type {
        if self.profile.vectors && self.one_in(4) { self.vector(kind) } else { self.scalar(kind, 3) }
    }

    fn kind(&mut self) -> Kind {
        if self.profile.floats && self.one_in(4) { Kind::Float } else { Kind::Integer }
    }

    /// Most often the type of a recent result, so that statements feed each other.
    pub(super) fn type_in(&mut self, domain: Domain) -> Type {
        let recent = self.scope.iter().rev().map(|value| value.ty);
        let recent: Vec<_> = recent.filter(|&ty| self.contains(domain, ty)).take(3).collect();
        if !recent.is_empty() && !self.one_in(3) {
            return self.pick(&recent);
        }
        let drawn = self.draw(domain);
        if self.contains(domain, drawn) { drawn } else { drawn.with_bits(16) }
    }

    /// A type that is in the domain, or would be if its lanes had 16 bits.
    fn draw(&mut self, domain: Domain) -> Type {
        let kind = self.kind();
        match domain {
            Domain::Integers | Domain::Signed | Domain::Swappable => self.scalar_or_vector(Kind::Integer),
            Domain::ScalarIntegers | Domain::MachineIntegers => self.scalar(Kind::Integer, 3),
            Domain::IntegerVectors => self.vector(Kind::Integer),
            Domain::Floats => self.scalar_or_vector(Kind::Float),
            Domain::ScalarFloats => self.scalar(Kind::Float, 1),
            Domain::FloatVectors => self.vector(Kind::Float),
            Domain::Vectors => self.vector(kind),
            Domain::Numbers | Domain::Storable => self.scalar_or_vector(kind),
            Domain::Long => Type::LONG,
            Domain::Pointers => self.profile.target.pointer(),
            Domain::Neon | Domain::NeonLanes => {
                let bits = self.pick(&[8, 16, 32]);
                let width = if bits == 8 && domain == Domain::NeonLanes { 64 } else { self.pick(&[64, 128]) };
                Type::integer(bits).times(width / bits)
            }
            Domain::NeonTable => Type::integer(8).times(8),
        }
    }

    fn contains(&self, domain: Domain, ty: Type) -> bool {
        let (integer, float, vector) = (ty.kind == Kind::Integer, ty.kind == Kind::Float, ty.lanes > 1);
        let neon = integer && vector && [8, 16, 32].contains(&ty.bits) && [64, 128].contains(&ty.width());
        match domain {
            Domain::Integers => integer,
            Domain::Signed => integer && ty.bits > 1,
            Domain::Swappable => integer && ty.bits.is_multiple_of(16),
            Domain::ScalarIntegers => integer && !vector,
            Domain::IntegerVectors => integer && vector,
            Domain::Floats => float,
            Domain::ScalarFloats => float && !vector,
            Domain::FloatVectors => float && vector,
            Domain::Vectors => vector,
            Domain::Numbers => !ty.is_pointer(),
            Domain::Storable => ty.fills_bytes() || !self.profile.defined,
            Domain::MachineIntegers => integer && !vector && MACHINE_WIDTHS.contains(&ty.bits),
            Domain::Long => ty == Type::LONG,
            Domain::Pointers => ty == self.profile.target.pointer(),
            Domain::Neon => neon,
            Domain::NeonLanes => neon && ty.lanes < 16,
            Domain::NeonTable => neon && (ty.lanes, ty.bits) == (8, 8),
        }
    }

    /// T and U. Where `t` has no such relation, as the widest float has no wider one, T is a type near it.
    pub(super) fn relate(&mut self, t: Type, related: Related) -> (Type, Type) {
        match related {
            Related::Same => (t, t),
            Related::Wider => {
                let other = self.scalar(t.kind, 3).bits;
                let other = if other != t.bits { other } else { [32, 64][usize::from(other == 32)] };
                (Type { bits: t.bits.min(other), ..t }, Type { bits: t.bits.max(other), ..t })
            }
            Related::Integral => (t, self.scalar(Kind::Integer, 4).times(t.lanes)),
            Related::Floating => (t, self.scalar(Kind::Float, 1).times(t.lanes)),
            Related::Reshaped => self.reshape(t),
            Related::Multiple if t.lanes > 1 => {
                let part = t.times(t.lanes.min(8));
                (part, t.times(part.lanes * self.pick(&[2, 2, 3, 4])))
            }
            Related::Multiple => {
                let count = self.pick(&[2, 2, 3, 4]);
                let bits = t.bits.min(MAX_INTEGER_BITS / count);
                (Type::integer(bits), Type::integer(bits * count))
            }
            Related::Resized => (t, t.times(self.pick(ODD_LENGTHS))),
        }
    }

    fn reshape(&mut self, t: Type) -> (Type, Type) {
        let integers = [t.width(), 8, 16, 32, 64].map(Type::integer);
        let floats = self.float_widths().iter().filter(|_| self.profile.floats).map(|&bits| Type::float(bits));
        let lanes = integers.into_iter().chain(floats);
        let lanes = lanes.filter(|lane| lane.bits <= MAX_INTEGER_BITS && t.width().is_multiple_of(lane.bits));
        let shapes = lanes.map(|lane| lane.times(t.width() / lane.bits));
        let most_lanes = if self.profile.vectors { 16 } else { 1 };
        let shapes: Vec<_> = shapes.filter(|&shape| shape != t && shape.lanes <= most_lanes).collect();
        (t, self.pick_any(&shapes).unwrap_or(t))
    }
}
