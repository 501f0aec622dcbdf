//! Decoding the operands of ALU instructions, so that one meaning serves every encoding of an operation.
//!
//! [`add`] takes the stem of an opcode, a signature and the operation's [`Encoding`]s. A signature reads
//! `RESULTS=SOURCES`, as in `i32,mask=i32,i32,mask`:
//!
//! | Word | Operand |
//! |---|---|
//! | `i16`, `i32`, `i64` | Bits |
//! | `f16`, `f32`, `f64` | A float. As a source it has its `abs` and `neg` modifiers applied |
//! | `mask` | This lane's bit of a lane mask, which is `vcc` in the encodings that have no operand for it |
//! | `k8`, `k16`, `k32`, `k64` | A literal, which never has modifiers |
//! | `scc` | The result of a scalar comparison |
//!
//! A meaning gets its sources at those widths and returns the first result. It must apply [`Operands::clamp`] and
//! [`Operands::omod`] itself. A packed instruction runs it once for each half.

use mirtv_ir::{Operand, Reg};
use mirtv_machine::{Result, Step, Table, malformed, unsupported};
use mirtv_term::Term;
use smallvec::SmallVec;

use crate::checks;
use crate::chip::Chip;
use crate::encodable::{self, Source};
use crate::registers::{EXEC, SCC, VCC};

/// The bits of a source's modifiers. The same bit may mean different things in different encodings.
pub(super) mod modifier {
    pub const NEG: u32 = 1;
    pub const ABS: u32 = 2;
    pub const NEG_HIGH: u32 = 2;
    /// The high half is read.
    pub const OP_SEL: u32 = 4;
    /// The high half is read for the high half of a packed result.
    pub const OP_SEL_HIGH: u32 = 8;
    /// On the first source: the high half is written.
    pub const RESULT_OP_SEL: u32 = 8;
    /// An SDWA field is sign-extended. Before llc 21 that was [`NEG`].
    pub const SEXT: u32 = 16;
}

/// What stands between and after the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Nothing: VOP1, VOP2, VOPC, scalar instructions and pseudos.
    Short,
    /// VOP3: perhaps modifiers before each source, then perhaps clamp, then perhaps omod.
    Long,
    /// The same, with modifiers that choose halves, and a last operand that repeats them.
    OpSel,
    /// VOP3P, half by half: modifiers, clamp, and operands that repeat the modifiers.
    Packed,
    /// VOP3P, where the meaning reads [`Operands::modifiers`] for itself and gets its sources untouched.
    Mixed,
    /// Modifiers, clamp, perhaps omod, and then the fields that are written and read.
    Sdwa,
}

/// The suffix of an opcode, and its layout.
pub(super) type Encoding = (&'static str, Layout);

pub(super) const BARE: &[Encoding] = &[("", Layout::Short)];
pub(super) const PACKED: &[Encoding] = &[("", Layout::Packed)];
pub(super) const MIXED: &[Encoding] = &[("", Layout::Mixed)];
pub(super) const VOP3: &[Encoding] = &[("_e64", Layout::Long)];
/// VOP1, VOP2 and VOPC operations on 64 bits.
pub(super) const VOP_64: &[Encoding] = &[("_e32", Layout::Short), ("_e64", Layout::Long)];
/// VOP1, VOP2 and VOPC operations on 32 bits, and those on 16 that gfx11 lacks.
pub(super) const VOP: &[Encoding] = &[("_e32", Layout::Short), ("_e64", Layout::Long), ("_sdwa", Layout::Sdwa)];
/// VOP1, VOP2 and VOPC operations with a 16-bit operand.
pub(super) const VOP_16: &[Encoding] = &[
    ("_e32", Layout::Short),
    ("_e64", Layout::Long),
    ("_sdwa", Layout::Sdwa),
    ("_t16_e32", Layout::Short),
    ("_t16_e64", Layout::OpSel),
    ("_fake16_e32", Layout::Short),
    ("_fake16_e64", Layout::Long),
];
/// Operations with a 16-bit operand that have always been VOP3. A `_gfx9` belongs to the stem.
pub(super) const VOP3_16: &[Encoding] =
    &[("_e64", Layout::OpSel), ("_t16_e64", Layout::OpSel), ("_fake16_e64", Layout::OpSel)];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Int(u32),
    Float(u32),
    Literal(u32),
    Mask,
    Exec,
    MaskAndExec,
    Scc,
}

impl Kind {
    fn named(word: &str) -> Kind {
        match (word, word[1..].parse()) {
            ("mask", _) => Kind::Mask,
            ("scc", _) => Kind::Scc,
            (_, Ok(bits)) if word.starts_with('i') => Kind::Int(bits),
            (_, Ok(bits)) if word.starts_with('f') => Kind::Float(bits),
            (_, Ok(bits)) if word.starts_with('k') => Kind::Literal(bits),
            _ => panic!("`{word}` in a signature"),
        }
    }

    fn width(self) -> u32 {
        match self {
            Kind::Int(bits) | Kind::Float(bits) | Kind::Literal(bits) => bits,
            Kind::Mask | Kind::Exec | Kind::MaskAndExec | Kind::Scc => 1,
        }
    }
}

/// What a meaning works on.
pub(super) struct Operands<'a> {
    pub sources: SmallVec<[Term<'a>; 4]>,
    /// Each source's [`modifier`] bits.
    pub modifiers: SmallVec<[u32; 4]>,
    pub clamp: bool,
    /// 0 to 3, for a result that is multiplied by 1, 2, 4 or 1/2.
    pub omod: u32,
    /// The index of the operand after clamp and omod.
    pub rest: usize,
}

impl<'a> Operands<'a> {
    /// The first `N` sources.
    pub fn get<const N: usize>(&self) -> [Term<'a>; N] {
        std::array::from_fn(|at| self.sources[at])
    }
}

/// Adds the row of each encoding.
pub(super) fn add(
    table: &mut Table,
    stem: &str,
    signature: &str,
    encodings: &[Encoding],
    meaning: impl for<'s, 'a> Fn(&mut Step<'s, 'a>, &Operands<'a>) -> Result<Term<'a>> + Clone + Send + Sync + 'static,
) {
    let (results, sources) = signature.split_once('=').expect("a signature has an `=`");
    let [results, sources] = [results, sources].map(|words| words.split(',').map(Kind::named).collect::<Kinds>());
    for &(suffix, layout) in encodings {
        let (form, meaning) = (Form { results: results.clone(), sources: sources.clone(), layout }, meaning.clone());
        table.add(format!("{stem}{suffix}"), checks::of(stem, signature, layout), move |cx| form.run(cx, &meaning));
    }
    // Each comparison has a twin that also writes `exec`, and from gfx10 one that writes nothing else.
    let Some(relation) = stem.strip_prefix("V_CMP_") else { return };
    for &(suffix, layout) in encodings {
        let (size, encoding) = suffix.rsplit_once('_').unwrap_or_default();
        for (middle, result) in [("", Kind::MaskAndExec), ("_nosdst", Kind::Exec)] {
            let (form, meaning) =
                (Form { results: [result].into_iter().collect(), sources: sources.clone(), layout }, meaning.clone());
            let name = format!("V_CMPX_{relation}{size}{middle}_{encoding}");
            table.add(name, crate::NO_EMULATOR, move |cx| form.run(cx, &meaning));
        }
    }
}

/// Writes the `mask` that follows an instruction's first result.
pub(super) fn define_carry<'a>(cx: &mut Step<'_, 'a>, bit: Term<'a>) -> Result<()> {
    define_mask(cx, 1, bit)
}

fn define_mask<'a>(cx: &mut Step<'_, 'a>, index: usize, bit: Term<'a>) -> Result<()> {
    cx.define_mask(if index < cx.instruction.defs { index } else { vcc_definition(cx)? }, bit)
}

/// The index of the implicit operand that defines `vcc`.
pub(super) fn vcc_definition(cx: &Step) -> Result<usize> {
    let is_vcc = |operand: &Operand| {
        matches!(operand, Operand::Reg(reg) if mirtv_machine::is_def(reg)
            && matches!(&reg.reg, Reg::Physical(name) if name.starts_with("vcc")))
    };
    let index = cx.instruction.operands.iter().position(is_vcc);
    index.map_or_else(|| malformed(format!("{} writes $vcc without saying so", cx.instruction.opcode)), Ok)
}

/// A register of `width` bits, an immediate or a symbol's address.
pub(super) fn source<'a>(cx: &mut Step<'_, 'a>, index: usize, width: u32) -> Result<Term<'a>> {
    let value = super::wave::source(cx, index, width)?;
    Ok(cx.bits_of(value))
}

/// A source. For 16 bits, the half of a 32-bit operand that `high` names.
fn half_or_whole<'a>(cx: &mut Step<'_, 'a>, index: usize, width: u32, high: bool) -> Result<Term<'a>> {
    match cx.operand(index)? {
        _ if width != 16 && high => unsupported(format!("op_sel on a wide source of {}", cx.instruction.opcode)),
        Operand::Reg(_) if cx.width(index)? == width => cx.bits(index),
        _ if width == 16 => Ok(source(cx, index, 32)?.lane(high.into(), 16)),
        _ => source(cx, index, width),
    }
}

type Kinds = SmallVec<[Kind; 4]>;

/// Where the sources are, and what follows them.
struct Places<'a> {
    /// `None` for `vcc`.
    indices: SmallVec<[Option<usize>; 4]>,
    /// With no sources yet.
    operands: Operands<'a>,
}

struct Form {
    results: Kinds,
    sources: Kinds,
    layout: Layout,
}

type Meaning<'m> = &'m dyn for<'s, 'a> Fn(&mut Step<'s, 'a>, &Operands<'a>) -> Result<Term<'a>>;

impl Form {
    fn run(&self, cx: &mut Step, meaning: Meaning) -> Result<()> {
        let Places { indices, mut operands } = self.locate(cx)?;
        let sources = indices.iter().zip(&self.sources).map(|(&index, kind)| Source { index, width: kind.width() });
        encodable::check(cx, self.layout, sources);
        if self.layout == Layout::Packed {
            let mut halves = [cx.terms.truth(false); 2];
            for (half, high) in halves.iter_mut().zip([false, true]) {
                operands.sources = self.read(cx, &indices, &operands, high)?;
                *half = meaning(cx, &operands)?;
            }
            return cx.define(0, halves[0].concat(halves[1]));
        }
        operands.sources = self.read(cx, &indices, &operands, false)?;
        let result = meaning(cx, &operands)?;
        match self.results[0] {
            Kind::Scc => cx.define_unit(SCC, result),
            Kind::Mask => define_mask(cx, 0, result),
            kind @ (Kind::Exec | Kind::MaskAndExec) => {
                let (mask, whole) = (cx.ballot(result), cx.unit_value(EXEC));
                (kind == Kind::MaskAndExec).then(|| define_mask(cx, 0, result)).transpose()?;
                cx.define_unit_value(EXEC, whole.insert(0, cx.tainted(mask)))
            }
            _ if self.layout == Layout::Sdwa => define_field(cx, operands.rest, result),
            _ if result.width() == 16 && cx.width(0)? == 32 => {
                let op_sel = self.layout == Layout::OpSel;
                let whole = widen(cx, result, op_sel, op_sel && operands.modifiers[0] & modifier::RESULT_OP_SEL != 0)?;
                cx.define(0, whole)
            }
            _ => cx.define(0, result),
        }
    }

    /// Whether the integer sources of a VOP3 instruction have modifiers shows in its number of operands.
    fn has_modifiers(&self, at: usize, operands: usize) -> bool {
        let values = self.sources.iter().filter(|kind| matches!(kind, Kind::Int(_) | Kind::Float(_))).count();
        match (self.layout, self.sources[at]) {
            (Layout::Short, _) | (_, Kind::Mask | Kind::Literal(_)) => false,
            (Layout::Sdwa, _) => at < 2,
            (Layout::Long, Kind::Int(_)) => values > 1 && operands >= self.sources.len() + values,
            _ => true,
        }
    }

    fn locate<'a>(&self, cx: &Step<'_, 'a>) -> Result<Places<'a>> {
        let (mut next, end) = (cx.instruction.defs, cx.explicit_operands());
        let (mut indices, mut modifiers) = (SmallVec::new(), SmallVec::new());
        for (at, &kind) in self.sources.iter().enumerate() {
            let modified = self.has_modifiers(at, end.saturating_sub(cx.instruction.defs));
            modifiers.push(if modified { cx.imm_below(next, 32)? } else { 0 });
            // A pseudo has no suffix, and names its mask.
            let is_vcc =
                kind == Kind::Mask && (self.layout == Layout::Sdwa || self.layout == Layout::Short && next == end);
            indices.push((!is_vcc).then_some(next + usize::from(modified)));
            next += usize::from(modified) + usize::from(!is_vcc);
        }
        let others = match self.layout {
            Layout::Short | Layout::Long => 0,
            Layout::OpSel => 1,
            Layout::Packed | Layout::Mixed => end.saturating_sub(next + 1),
            Layout::Sdwa => self.result_fields() + self.sources.len().min(2),
        };
        let most = if self.layout == Layout::Short { 0 } else { 2 };
        let Some(controls) = end.checked_sub(next + others).filter(|&count| count <= most) else {
            return unsupported(format!("{} with {end} operands", cx.instruction.opcode));
        };
        // A true `i1` is written as -1.
        let clamp = controls > 0 && cx.imm_in(next, -1..=1)? != 0;
        let omod = if controls > 1 { cx.imm_below(next + 1, 4)? } else { 0 };
        let operands = Operands { sources: SmallVec::new(), modifiers, clamp, omod, rest: next + controls };
        Ok(Places { indices, operands })
    }

    /// How many of an SDWA instruction's operands describe its result.
    fn result_fields(&self) -> usize {
        if self.results[0].width() == 1 { 0 } else { 2 }
    }

    /// `high` asks for the sources of a packed result's high half.
    fn read<'a>(
        &self,
        cx: &mut Step<'_, 'a>,
        indices: &[Option<usize>],
        operands: &Operands<'a>,
        high: bool,
    ) -> Result<SmallVec<[Term<'a>; 4]>> {
        let read = |(at, &kind): (usize, &Kind)| {
            let (bits, width) = (operands.modifiers[at], kind.width());
            let Some(index) = indices[at] else {
                let vcc = cx.read_unit(VCC).trunc(cx.wave_size());
                return Ok(cx.lane_bit(vcc));
            };
            let (value, signs) = match (self.layout, kind) {
                (_, Kind::Mask) => return cx.read_mask(index),
                (Layout::Long | Layout::Sdwa, _) if bits & modifier::OP_SEL != 0 => {
                    return unsupported(format!("op_sel on {}, which has no field for it", cx.instruction.opcode));
                }
                (Layout::Mixed, _) => (half_or_whole(cx, index, width, false)?, 0),
                (Layout::Packed, _) => {
                    let (select, negate) = match high {
                        true => (modifier::OP_SEL_HIGH, modifier::NEG_HIGH),
                        false => (modifier::OP_SEL, modifier::NEG),
                    };
                    let half = source(cx, index, 2 * width)?.lane((bits & select != 0).into(), width);
                    (half, if bits & negate != 0 { modifier::NEG } else { 0 })
                }
                (Layout::Sdwa, _) if at < 2 => {
                    let (low, size) = field(cx, operands.rest + self.result_fields() + at)?;
                    let signed = matches!(kind, Kind::Int(_)) && bits & sign_extension(cx) != 0;
                    (source(cx, index, 32)?.extract(low, size).extend(width, signed), if signed { 0 } else { bits })
                }
                _ => (half_or_whole(cx, index, width, bits & modifier::OP_SEL != 0)?, bits),
            };
            match (kind, signs & (modifier::NEG | modifier::ABS)) {
                (_, 0) => Ok(value),
                (Kind::Float(_), _) => Ok(with_signs(value, signs)),
                _ => unsupported(format!("a float modifier on an integer source of {}", cx.instruction.opcode)),
            }
        };
        self.sources.iter().enumerate().map(read).collect()
    }
}

fn sign_extension(cx: &Step) -> u32 {
    if crate::header::is_early(cx.program) { modifier::NEG } else { modifier::SEXT }
}

/// Applies `abs` and then `neg`.
pub(super) fn with_signs(value: Term<'_>, modifiers: u32) -> Term<'_> {
    let value = if modifiers & modifier::ABS != 0 { value.fabs() } else { value };
    if modifiers & modifier::NEG != 0 { value.fneg() } else { value }
}

/// A 16-bit result in a 32-bit register. gfx8 clears the other half, and so does gfx9 except in the multiply-adds of
/// VOP2 and in instructions with op_sel. Otherwise it is kept, which before register allocation means unspecified.
fn widen<'a>(cx: &mut Step<'_, 'a>, result: Term<'a>, op_sel: bool, high: bool) -> Result<Term<'a>> {
    let keeps_on_gfx9 =
        || ["V_MAC", "V_MADAK", "V_MADMK", "_gfx9"].iter().any(|part| cx.instruction.opcode.contains(part));
    let generation = Chip::of(cx.program).generation;
    Ok(if !op_sel && (generation < 9 || generation == 9 && !keeps_on_gfx9()) {
        result.zext(32)
    } else if let Reg::Physical(_) = cx.reg(0)?.reg {
        cx.read(0, 32)?.insert(16 * u32::from(high), result)
    } else if high {
        cx.choose(16).concat(result)
    } else {
        cx.any_extend(result, 32)
    })
}

/// The lowest bit and the width of an SDWA field: a byte, a half or the whole.
fn field(cx: &Step, index: usize) -> Result<(u32, u32)> {
    Ok(match cx.imm_below(index, 7)? {
        byte @ 0..4 => (8 * byte, 8),
        half @ 4..6 => (16 * (half - 4), 16),
        _ => (0, 32),
    })
}

/// Writes an SDWA result. The rest of the register is zeros, the field's sign above it, or the tied operand.
fn define_field<'a>(cx: &mut Step<'_, 'a>, index: usize, result: Term<'a>) -> Result<()> {
    let (low, size) = field(cx, index)?;
    let value = if size > result.width() { widen(cx, result, false, false)? } else { result.trunc(size) };
    let whole = match cx.imm_below(index + 1, 3)? {
        2 if size < 32 => {
            let tied = |operand: &Operand| matches!(operand, Operand::Reg(reg) if reg.tied_def == Some(0));
            let Some(old) = cx.instruction.operands.iter().position(tied) else {
                return malformed(format!("{} keeps bits of no tied operand", cx.instruction.opcode));
            };
            cx.read(old, 32)?.insert(low, value)
        }
        unused => value.extend(32, unused == 1).shl_by(low),
    };
    cx.define(0, whole)
}
