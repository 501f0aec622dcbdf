//! What an access through a buffer's descriptor does.
//!
//! A descriptor holds a 48-bit base, a stride, a size and flags. An *ordinary* one is a plain run of bytes, and loads
//! through it are carried out. Chips differ over the rest, and over accesses that are in range by one reckoning and out
//! by another: there the address and the range check are uninterpreted functions.

use mirtv_machine::{Result, Step, Value};
use mirtv_term::Term;

use super::transfer::Transfer;
use super::unmodelled::{self, Operands};
use crate::chip::Chip;

/// The operands that say where an access goes, and how.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub descriptor: Term<'a>,
    pub index: Option<Term<'a>>,
    /// The vector offset plus the immediate one, at 32 bits.
    pub offset: Term<'a>,
    pub scalar_offset: Term<'a>,
    pub policy: i64,
    pub is_swizzled: bool,
    /// The format that a typed access has in place of the descriptor's.
    pub format: Option<i64>,
}

/// What is moved by an access that converts.
#[derive(Clone, Copy)]
pub(super) struct Texel {
    pub components: u32,
    /// 16 or 32.
    pub bits: u32,
}

/// The bits of a cache policy that an instruction has.
fn cache_bits(cx: &Step, policy: i64) -> i64 {
    policy & if Chip::of(cx.program).generation >= 12 { 0x1f } else { 0x17 }
}

/// No stride, no swizzle, no lane number added, and from gfx10 the range check for raw bytes.
fn is_ordinary<'a>(cx: &Step<'_, 'a>, descriptor: Term<'a>) -> Term<'a> {
    let is_linear =
        descriptor.extract(48, 16).equals_zero() & !descriptor.bit(119) & descriptor.extract(126, 2).equals_zero();
    match Chip::of(cx.program) {
        chip if chip.name.starts_with("gfx125") => cx.terms.truth(false),
        chip if chip.generation >= 10 => is_linear & descriptor.bit(124) & descriptor.bit(125),
        _ => is_linear,
    }
}

/// At most a word, which is zero if it is out of range.
#[derive(Clone, Copy)]
struct Element<'a> {
    descriptor: Term<'a>,
    /// At 64 bits, as is `scalar_offset`.
    offset: Term<'a>,
    scalar_offset: Term<'a>,
    bytes: u32,
    is_ordinary: Term<'a>,
}

impl<'a> Element<'a> {
    /// Whether every chip takes it to be in range, and whether every chip takes it to be out.
    fn range(&self) -> (Term<'a>, Term<'a>) {
        let size = self.descriptor.lane(2, 32).zext(64);
        let inside = (self.offset + self.scalar_offset).plus(self.bytes).ule(size);
        (self.is_ordinary & inside, self.is_ordinary & size.ule(self.offset))
    }

    /// `name` and `index` are what else the uninterpreted cases depend on.
    fn load(&self, cx: &mut Step<'_, 'a>, name: &str, index: Option<Term<'a>>) -> Result<Value<'a>> {
        let (zero, (inside, outside)) = (cx.terms.zero(8 * self.bytes).into(), self.range());
        if outside.is_ones() {
            return Ok(zero);
        }
        let args: Vec<_> = [self.descriptor, self.offset, self.scalar_offset].into_iter().chain(index).collect();
        let name = format!("{name} of {} bytes", self.bytes);
        let linear = self.descriptor.trunc(48).zext(64) + self.offset + self.scalar_offset;
        let address = self.is_ordinary.select(linear, cx.terms.apply(&name, 64, &args));
        let held = unmodelled::bytes_at(cx, address, self.bytes)?;
        Ok(Value::select(inside | !outside & cx.terms.apply(&name, 1, &args), held, zero))
    }
}

/// The offset and the size of each element of an access.
fn elements(bytes: u32) -> impl Iterator<Item = (u32, u32)> {
    (0..bytes).step_by(4).map(move |at| (at, if bytes <= 2 { bytes } else { 4 }))
}

/// What a load with a cache policy sees is proved equal only to what one with the same policy sees.
fn under_policy<'a>(cx: &mut Step<'_, 'a>, value: Value<'a>, policy: i64) -> Value<'a> {
    let (policy, bits) = (cache_bits(cx, policy), value.bits);
    let bits =
        if policy == 0 { bits } else { cx.terms.apply(&format!("cache policy {policy}"), bits.width(), &[bits]) };
    Value { bits, poison: value.poison | cx.tainted(bits).poison }
}

/// A scalar load, whose `offset` has 64 bits. LLVM turns the generic one into a scalar or a vector instruction as it
/// pleases, so that one gives poison wherever those two may differ.
pub(super) fn scalar_load<'a>(
    cx: &mut Step<'_, 'a>,
    descriptor: Term<'a>,
    offset: Term<'a>,
    bytes: u32,
    policy: i64,
) -> Result<Value<'a>> {
    let (is_generic, is_ordinary) = (cx.instruction.opcode.starts_with("G_"), is_ordinary(cx, descriptor));
    let mut parts = Vec::new();
    for (at, bytes) in elements(bytes) {
        let low = offset.like(bytes - 1);
        let element =
            Element { descriptor, offset: (offset & !low).plus(at), scalar_offset: low.like(0), bytes, is_ordinary };
        let (inside, outside) = element.range();
        // Where the two agree either will do, so build the terms that the output is likelier to have.
        let stays_scalar = cx.objects.spelling.as_selected || cx.program.is_translation && cx.is_uniform(offset);
        let held = match is_generic && !stays_scalar {
            true => {
                Element { offset: offset.trunc(32).plus(at).zext(64), ..element }.load(cx, "a buffer load", None)?
            }
            false => element.load(cx, "a scalar buffer load", None)?,
        };
        let mut held = under_policy(cx, held, policy);
        if is_generic {
            let is_open = !(inside | outside) | (offset & low).nonzero() | element.offset.lane(1, 32).nonzero();
            held.poison = held.poison | is_open.repeat(8 * bytes);
        }
        parts.push(held);
    }
    Ok(Value::concat(&parts))
}

impl<'a> Request<'a> {
    fn name(&self, cx: &Step, what: &str) -> String {
        let words = [
            self.index.map(|_| "indexed".into()),
            self.is_swizzled.then(|| "swizzled".into()),
            self.format.map(|format| format!("format {format}")),
            Some(cache_bits(cx, self.policy))
                .filter(|&policy| policy != 0)
                .map(|policy| format!("cache policy {policy}")),
        ];
        words.into_iter().flatten().fold(format!("a buffer {what}"), |name, word: String| format!("{name}, {word}"))
    }

    fn operands(&self, cx: &Step<'_, 'a>, data: Option<Value<'a>>) -> Operands<'a> {
        let place = [
            ("the descriptor", self.descriptor),
            ("the offset", self.offset),
            ("the scalar offset", self.scalar_offset),
        ];
        let place = place.into_iter().chain(self.index.map(|index| ("the index", index)));
        place.map(|(name, bits)| (name, cx.tainted(bits))).chain(data.map(|data| ("the value", data))).collect()
    }

    /// Gives at least `bytes` bytes.
    pub fn load(&self, cx: &mut Step<'_, 'a>, bytes: u32) -> Result<Value<'a>> {
        if unmodelled::is_volatile(cx) {
            return self.read(cx, &format!("load of {bytes} bytes"), 8 * bytes);
        }
        let (Request { descriptor, index, .. }, scalar_offset) = (*self, self.scalar_offset.zext(64));
        let is_ordinary = is_ordinary(cx, descriptor) & cx.terms.truth(index.is_none() && !self.is_swizzled);
        let (name, mut parts) = (Request { policy: 0, ..*self }.name(cx, "load"), Vec::new());
        for (at, bytes) in elements(bytes) {
            let element =
                Element { descriptor, offset: self.offset.plus(at).zext(64), scalar_offset, bytes, is_ordinary };
            let held = element.load(cx, &name, index)?;
            parts.push(under_policy(cx, held, self.policy));
        }
        Ok(Value::concat(&parts))
    }

    /// `width` bits of which nothing is known but what they depend on.
    pub fn read(&self, cx: &mut Step<'_, 'a>, what: &str, width: u32) -> Result<Value<'a>> {
        unmodelled::read(cx, &self.name(cx, what), self.operands(cx, None), width)
    }

    /// A store or an atomic operation. Gives `width` bits, unless that is zero.
    pub fn write(&self, cx: &mut Step<'_, 'a>, what: &str, data: Value<'a>, width: u32) -> Result<Option<Term<'a>>> {
        let name = self.name(cx, &format!("{what} of {} bits", data.width()));
        unmodelled::effect(cx, &name, self.operands(cx, Some(data)), width)
    }

    /// Carries out a transfer with no conversion, and gives what it read.
    pub fn transfer(
        &self,
        cx: &mut Step<'_, 'a>,
        transfer: Transfer,
        data: Option<Value<'a>>,
    ) -> Result<Option<Value<'a>>> {
        let Some(data) = data else { return self.load(cx, transfer.bytes()).map(Some) };
        let (what, request) = match transfer {
            Transfer::Update { name, lane_bits, .. } => {
                (format!("atomic {name} in lanes of {lane_bits} bits"), self.as_atomic())
            }
            Transfer::Exchange { .. } => ("compare-and-swap".into(), self.as_atomic()),
            _ => ("store".into(), *self),
        };
        let width = if transfer.is_atomic() { 8 * transfer.bytes() } else { 0 };
        Ok(request.write(cx, &what, data, width)?.map(Value::from))
    }

    /// An atomic instruction has no operand for swizzling, and its lowest policy bit only asks for the result.
    fn as_atomic(&self) -> Self {
        Request { is_swizzled: false, policy: self.policy & !1, ..*self }
    }
}
