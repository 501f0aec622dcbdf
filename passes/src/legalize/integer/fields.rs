//! Moving bits into and out of scalars. Widening, narrowing and lowering all come to shifts and masks on words.

use mirtv_ir::Type;
use num_bigint::BigInt;

use crate::edit::Extension::{Any, Zero};
use crate::edit::{Builder, Value};
use crate::legalize::Action;
use crate::legalize::action::Kind::{Lower, Narrow, Widen};
use crate::legalize::rule::{Family, Op, rule, samples};
use crate::types::{S32, S64, Shape, s};

const EXTRACT: &str = "%r:_($1) = OP %a:_($0), $2";
const INSERT: &str = "%r:_($0) = OP %a:_($0), %b:_($1), $2";
/// A whole, a field and where that starts.
const SHORT: &str = "s16;s8;0|s16;s1;15|s24;s8;9|s32;s16;16";
const LONG: &str = "s64;s32;32|s64;s16;24|s88;s40;30|s128;s64;64|s128;s72;8|s128;p0;32|p0;s8;8";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("widen-merge", Widen, "G_MERGE_VALUES", merge),
        rule("narrow-merge", Narrow, "G_MERGE_VALUES", merge),
        rule("lower-merge", Lower, "G_MERGE_VALUES", merge),
        rule("widen-unmerge", Widen, "G_UNMERGE_VALUES", unmerge),
        rule("lower-unmerge", Lower, "G_UNMERGE_VALUES", unmerge),
        rule("widen-extract", Widen, "G_EXTRACT", extract),
        rule("narrow-extract", Narrow, "G_EXTRACT", extract),
        rule("lower-extract", Lower, "G_EXTRACT", extract),
        rule("widen-insert", Widen, "G_INSERT", insert),
        rule("narrow-insert", Narrow, "G_INSERT", insert),
        rule("lower-insert", Lower, "G_INSERT", insert),
    ],
    samples: &[
        samples(
            "G_MERGE_VALUES",
            "%r:_($0) = OP %a:_($1), %b:_($1)",
            &["s2;s1|s16;s8|s32;s16|s48;s24|s96;s48|s128;s64"],
        ),
        samples("G_MERGE_VALUES", "%r:_($0) = OP %a:_($1), %b:_($1), %c:_($1)", &["s24;s8|s48;s16|s96;s32"]),
        samples("G_MERGE_VALUES", "%r:_($0) = OP %a:_(s32), %b:_(s32)", &["s64|p0"]).forcing(Action::Lower),
        samples(
            "G_UNMERGE_VALUES",
            "%r:_($1), %q:_($1) = OP %a:_($0)",
            &["s2;s1|s16;s8|s32;s16|s48;s24|s96;s48|s128;s64"],
        ),
        samples("G_UNMERGE_VALUES", "%r:_($1), %q:_($1), %p:_($1) = OP %a:_($0)", &["s24;s8|s48;s16|s96;s32"]),
        samples("G_EXTRACT", EXTRACT, &[SHORT]),
        samples("G_EXTRACT", EXTRACT, &[LONG]),
        samples("G_EXTRACT", EXTRACT, &[SHORT]).forcing(Action::Widen(1, S64)),
        samples("G_EXTRACT", EXTRACT, &[LONG]).forcing(Action::Narrow(1, S32)),
        samples("G_INSERT", INSERT, &[SHORT]),
        samples("G_INSERT", INSERT, &[LONG]),
        samples("G_INSERT", INSERT, &[SHORT]).forcing(Action::Widen(0, S64)),
        samples("G_INSERT", INSERT, &[LONG]).forcing(Action::Narrow(0, S32)),
    ],
};

/// The words in which to work on `whole`, if it is a scalar: those asked for, but no larger than a register.
fn word_type(b: &Builder, op: &Op, whole: Value) -> Option<Type> {
    let asked = op.action.change().map_or(whole.bits().next_multiple_of(32), |change| change.1.bits());
    (!whole.ty.is_vector()).then(|| s(asked.min(b.register_bits())))
}

/// The lowest bit of `field`, if the last operand puts it within `whole`.
fn position(op: &Op, whole: Value, field: Value) -> Option<u32> {
    let room = whole.bits().checked_sub(field.bits())?;
    u32::try_from(op.imm(op.values.len() - 1)?).ok().filter(|&low| low <= room)
}

/// Sets the bits of `field` in `words`, from bit `low` up. `None` is a word of zeros.
fn deposit(b: &mut Builder, words: &mut [Option<Value>], word: Type, field: Value, low: u32) {
    let (size, end) = (word.bits(), low + field.bits());
    for (start, part) in (low..).step_by(size as usize).zip(b.split_scalar(field, word, Zero)) {
        let (place, offset) = (start / size, start % size);
        let spills = offset > 0 && end > (place + 1) * size;
        let pieces =
            [Some(b.shift_by("G_SHL", part, offset)), spills.then(|| b.shift_by("G_LSHR", part, size - offset))];
        for (word, piece) in words.iter_mut().skip(place as usize).zip(pieces.into_iter().flatten()) {
            *word = Some(word.map_or(piece, |others| b.or(others, piece)));
        }
    }
}

/// A merge of whole words is how any value is joined, and is left for the folds.
fn merge(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, parts) = (op.value(0)?, op.inputs());
    let word = word_type(b, op, result).filter(|&word| parts.iter().all(|part| part.ty != word))?;
    let (mut words, mut low) = (vec![None; result.bits().div_ceil(word.bits()) as usize], 0);
    for part in parts {
        deposit(b, &mut words, word, part, low);
        low += part.bits();
    }
    b.define_from_parts(result, &words.into_iter().collect::<Option<Vec<_>>>()?)
}

/// Likewise, an unmerge into words is how any value is split.
fn unmerge(b: &mut Builder, op: &Op) -> Option<()> {
    let (results, &whole) = (op.results(), op.inputs().first()?);
    let part = results.first()?.ty;
    let word = word_type(b, op, whole).filter(|&word| word != part)?;
    let (words, starts) = (b.split_scalar(whole, word, Any), (0..).step_by(part.bits() as usize));
    results.into_iter().zip(starts).try_for_each(|(result, low)| b.define_field(result, &words, low, Any))
}

fn extract(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole] = op.registers()?;
    let (word, low) = (word_type(b, op, whole)?, position(op, whole, result)?);
    let words = b.split_scalar(whole, word, Any);
    b.define_field(result, &words, low, Any)
}

/// Clears the field's place, and sets its bits there.
fn insert(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, whole, field] = op.registers()?;
    let (word, low) = (word_type(b, op, whole)?, position(op, whole, field)?);
    let (size, high, mut words) = (word.bits(), low + field.bits(), Vec::new());
    for (start, old) in (0..).step_by(size as usize).zip(b.split_scalar(whole, word, Any)) {
        let [from, to] = [low, high].map(|edge| edge.saturating_sub(start).min(size));
        words.push(match to - from {
            0 => Some(old),
            _ if from == 0 && high >= whole.bits().min(start + size) => None,
            cleared => Some(b.op_imm("G_AND", old, !(((BigInt::from(1) << cleared) - 1u8) << from))),
        });
    }
    deposit(b, &mut words, word, field, low);
    b.define_from_parts(result, &words.into_iter().collect::<Option<Vec<_>>>()?)
}
