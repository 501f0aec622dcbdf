//! Loads and stores of structures: VLD1 to VLD4 and VST1 to VST4, and the pseudos that do the same to a tuple.
//!
//! Each is one access to all of its bytes. The operands are
//! `[loaded list], [new base] = base, alignment, [increment], [list], [lane]`.

use mirtv_arm_family::operands::constant;
use mirtv_arm_family::simd::Shape;
use mirtv_arm_family::simd::sizes::{ANY, B, H, S, Sizes, opcode};
use mirtv_arm_family::simd::structures::Placement::{Consecutive, Interleaved, Replicated, Single};
use mirtv_arm_family::simd::structures::{Placement, Transfer};
use mirtv_generic::lanes::{require, same_types};
use mirtv_machine::{Result, Step, Table, Value};

use super::intrinsics::{self, other_types, shape_of};
use super::lists::Naming::{Each, First, Whole, Within};
use super::lists::{List, Naming};
use crate::form::Rows;
use crate::operands::is_absent;
use crate::vfp::transfers::aligned_base;

/// What is added to the base afterwards.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writeback {
    None,
    /// The size of the access.
    Size,
    Register,
    /// A register, or the size if that is `$noreg`.
    Either,
    /// The size, with an operand that must be `$noreg`.
    NoRegister,
}

impl Writeback {
    /// The word in forms for its operand, if it has one.
    fn increment(self) -> Option<&'static str> {
        match self {
            Writeback::None | Writeback::Size => None,
            Writeback::Register => Some("t"),
            Writeback::Either => Some("t?"),
            Writeback::NoRegister => Some("noreg"),
        }
    }
}

/// The endings of an opcode.
type Endings = &'static [(&'static str, Writeback)];

const PLAIN: (&str, Writeback) = ("", Writeback::None);
const UPDATING: (&str, Writeback) = ("_UPD", Writeback::Either);
const STEPPING: (&str, Writeback) = ("_UPD", Writeback::NoRegister);
const UPD: Endings = &[PLAIN, UPDATING];
const WB: Endings = &[PLAIN, ("wb_fixed", Writeback::Size), ("wb_register", Writeback::Register)];
const PSEUDO_WB: Endings = &[PLAIN, ("WB_fixed", Writeback::Size), ("WB_register", Writeback::Register)];

/// The sizes of lane, in a list of D registers or of Q registers.
const ANY_D: Sizes = Sizes(0, ANY, 0);
const IN_D: Sizes = Sizes(0, B | H | S, 0);
const IN_Q: Sizes = Sizes(0, 0, B | H | S);
const WIDE_IN_D: Sizes = Sizes(0, H | S, 0);
const WIDE_IN_Q: Sizes = Sizes(0, 0, H | S);

const fn part(size: u32, first: u32, step: u32) -> Naming {
    Within { size, first, step }
}

/// What follows `VLD` or `VST`, the lanes that are moved, and the number of vectors and their sizes.
type Row = (&'static str, Placement, u32, Sizes, Naming, Endings);

#[rustfmt::skip]
const ROWS: &[Row] = &[
    ("1d<bits>", Consecutive, 1, ANY_D, Whole("d"), WB),
    ("1q<bits>", Consecutive, 2, ANY_D, Whole("dd"), WB),
    ("1d<bits>T", Consecutive, 3, ANY_D, First, WB),
    ("1d<bits>Q", Consecutive, 4, ANY_D, First, WB),
    ("1d<bits>TPseudo", Consecutive, 3, ANY_D, part(4, 0, 1), PSEUDO_WB),
    ("1d<bits>QPseudo", Consecutive, 4, ANY_D, Whole("qq"), PSEUDO_WB),

    ("2d<bits>", Interleaved, 2, IN_D, Whole("dd"), WB),
    ("2q<bits>", Interleaved, 2, IN_Q, First, WB),
    ("2q<bits>Pseudo", Interleaved, 2, IN_Q, Whole("qq"), PSEUDO_WB),
    ("3d<bits>", Interleaved, 3, IN_D, Each(1), UPD),
    ("3q<bits>", Interleaved, 3, IN_D, Each(2), UPD),
    ("3d<bits>Pseudo", Interleaved, 3, IN_D, part(4, 0, 1), UPD),
    ("4d<bits>", Interleaved, 4, IN_D, Each(1), UPD),
    ("4q<bits>", Interleaved, 4, IN_D, Each(2), UPD),
    ("4d<bits>Pseudo", Interleaved, 4, IN_D, Whole("qq"), UPD),

    ("1LNd<bits>", Single, 1, IN_D, Whole("d"), UPD),
    ("1LNq<bits>Pseudo", Single, 1, IN_Q, Whole("q"), UPD),
    ("2LNd<bits>", Single, 2, IN_D, Each(1), UPD),
    ("2LNq<bits>", Single, 2, WIDE_IN_D, Each(2), UPD),
    ("2LNd<bits>Pseudo", Single, 2, IN_D, Whole("q"), UPD),
    ("2LNq<bits>Pseudo", Single, 2, WIDE_IN_Q, Whole("qq"), UPD),
    ("3LNd<bits>", Single, 3, IN_D, Each(1), UPD),
    ("3LNq<bits>", Single, 3, WIDE_IN_D, Each(2), UPD),
    ("3LNd<bits>Pseudo", Single, 3, IN_D, part(4, 0, 1), UPD),
    ("3LNq<bits>Pseudo", Single, 3, WIDE_IN_Q, part(8, 0, 1), UPD),
    ("4LNd<bits>", Single, 4, IN_D, Each(1), UPD),
    ("4LNq<bits>", Single, 4, WIDE_IN_D, Each(2), UPD),
    ("4LNd<bits>Pseudo", Single, 4, IN_D, Whole("qq"), UPD),
    ("4LNq<bits>Pseudo", Single, 4, WIDE_IN_Q, Whole("qqqq"), UPD),

    ("1DUPd<bits>", Replicated, 1, IN_D, Whole("d"), WB),
    ("1DUPq<bits>", Replicated, 1, IN_Q, Whole("dd"), WB),
    ("2DUPd<bits>", Replicated, 2, IN_D, Whole("dd"), WB),
    ("2DUPd<bits>x2", Replicated, 2, IN_D, Whole("dxd"), WB),
    ("3DUPd<bits>", Replicated, 3, IN_D, Each(1), UPD),
    ("3DUPq<bits>", Replicated, 3, IN_D, Each(2), UPD),
    ("3DUPd<bits>Pseudo", Replicated, 3, IN_D, part(4, 0, 1), UPD),
    ("4DUPd<bits>", Replicated, 4, IN_D, Each(1), UPD),
    ("4DUPq<bits>", Replicated, 4, IN_D, Each(2), UPD),
    ("4DUPd<bits>Pseudo", Replicated, 4, IN_D, Whole("qq"), UPD),
];

/// Pseudos that move half of a list of Q registers, and leave the other half as it is.
#[rustfmt::skip]
const HALVES: &[Row] = &[
    ("1q<bits>LowTPseudo", Consecutive, 3, ANY_D, part(8, 0, 1), &[STEPPING]),
    ("1q<bits>HighTPseudo", Consecutive, 3, ANY_D, part(8, 3, 1), &[PLAIN, STEPPING]),
    ("1q<bits>LowQPseudo", Consecutive, 4, ANY_D, part(8, 0, 1), &[STEPPING]),
    ("1q<bits>HighQPseudo", Consecutive, 4, ANY_D, part(8, 4, 1), &[PLAIN, STEPPING]),
    ("3q<bits>Pseudo", Interleaved, 3, IN_D, part(8, 0, 2), &[UPDATING]),
    ("3q<bits>oddPseudo", Interleaved, 3, IN_D, part(8, 1, 2), UPD),
    ("4q<bits>Pseudo", Interleaved, 4, IN_D, part(8, 0, 2), &[UPDATING]),
    ("4q<bits>oddPseudo", Interleaved, 4, IN_D, part(8, 1, 2), UPD),
    ("2DUPq<bits>EvenPseudo", Replicated, 2, IN_D, part(4, 0, 2), &[PLAIN]),
    ("2DUPq<bits>OddPseudo", Replicated, 2, IN_D, part(4, 1, 2), PSEUDO_WB),
    ("3DUPq<bits>EvenPseudo", Replicated, 3, IN_D, part(8, 0, 2), &[PLAIN]),
    ("3DUPq<bits>OddPseudo", Replicated, 3, IN_D, part(8, 1, 2), UPD),
    ("4DUPq<bits>EvenPseudo", Replicated, 4, IN_D, part(8, 0, 2), &[PLAIN]),
    ("4DUPq<bits>OddPseudo", Replicated, 4, IN_D, part(8, 1, 2), UPD),
];

#[derive(Clone, Copy)]
struct Structures {
    transfer: Transfer,
    list: List,
    /// Whether the list's registers are among the inputs.
    reads_list: bool,
    writeback: Writeback,
}

pub(super) fn add_opcodes(table: &mut Table) {
    for (stem, loads) in [("VLD", true), ("VST", false)] {
        table.defer(stem, move |table| {
            for (rows, keeps) in [(ROWS, false), (HALVES, true)] {
                rows.iter().filter(|row| loads || row.1 != Replicated).for_each(|row| add(table, stem, row, keeps));
            }
        });
        for registers in 1..=4 {
            let kinds = [
                (Interleaved, format!("{registers}")),
                (Consecutive, format!("1x{registers}")),
                (Single, format!("{registers}lane")),
                (Replicated, format!("{registers}dup")),
            ];
            for (lanes, suffix) in kinds {
                if lanes == Interleaved || registers > 1 && (loads || lanes != Replicated) {
                    intrinsics::add(table, &(stem.to_lowercase() + &suffix), move |cx| {
                        let shape = shape_of(cx, if loads { 0 } else { 2 })?;
                        run_intrinsic(cx, Transfer { loads, lanes, registers, shape })
                    });
                }
            }
        }
    }
}

/// The operands are `[loaded registers] = intrinsic, address, [registers], [lane], [alignment]`.
fn run_intrinsic(cx: &mut Step, transfer: Transfer) -> Result<()> {
    let (count, width, results) = (transfer.registers as usize, transfer.shape.width(), cx.instruction.defs);
    if !matches!((width, transfer.shape.bits), (64 | 128, 8 | 16 | 32 | 64)) {
        return other_types(cx);
    }
    require(cx, results == if transfer.loads { count } else { 0 })?;
    let inputs = results + 2..results + 2 + if transfer.reads_list() { count } else { 0 };
    same_types(cx, if transfer.loads { 0 } else { inputs.start }, (0..results).chain(inputs.clone()))?;
    let has_lane = transfer.lanes == Single;
    let lane = if has_lane { constant(cx, inputs.end)? } else { 0 };
    let alignment =
        if transfer.lanes == Consecutive { 1 } else { constant(cx, inputs.end + usize::from(has_lane))?.max(1) };
    if lane >= transfer.shape.lanes.into() || !alignment.is_power_of_two() || alignment > u32::MAX.into() {
        return other_types(cx);
    }
    let address = aligned_base(cx, results + 1, 0, alignment as u32)?;
    let registers = inputs.map(|index| cx.value(index)).collect::<Result<Vec<_>>>()?;
    let list = transfer.reads_list().then(|| Value::concat(&registers));
    let Some(loaded) = transfer.access(cx, address, list, lane as u32)? else { return Ok(()) };
    (0..transfer.registers).try_for_each(|at| cx.define_value(at as usize, loaded.extract(at * width, width)))
}

fn add(table: &mut Table, stem: &str, &(template, lanes, registers, sizes, naming, endings): &Row, keeps: bool) {
    for shape in sizes.arrangements() {
        let transfer = Transfer { loads: stem == "VLD", lanes, registers, shape };
        let list = List { naming, length: registers * shape.width() / 64 };
        for &(ending, writeback) in endings {
            let this = Structures { transfer, list, reads_list: keeps || transfer.reads_list(), writeback };
            table.row(opcode(stem, template, shape) + ending, this.form(), move |cx| this.run(cx));
        }
    }
}

impl Structures {
    fn loaded_operands(self) -> usize {
        if self.transfer.loads { self.list.operands() } else { 0 }
    }

    /// The alignments that can be asked for, in bytes.
    fn alignments(self) -> &'static str {
        match (self.transfer.lanes, self.transfer.bytes()) {
            (Single | Replicated, 2) => "0|2",
            (Single | Replicated, 4) => "0|4",
            (_, 8 | 24) => "0|8",
            (_, 16) => "0|8|16",
            (_, 32) => "0|8|16|32",
            _ => "0",
        }
    }

    fn form(self) -> String {
        let Transfer { loads, lanes, shape: Shape { lanes: count, .. }, .. } = self.transfer;
        let advances = self.writeback != Writeback::None;
        let words = [
            loads.then(|| self.list.form(false)),
            advances.then(|| "r".into()),
            (loads || advances).then(|| "=".into()),
            Some(if advances { format!("p^{}", self.loaded_operands()) } else { "p".into() }),
            Some(self.alignments().into()),
            self.writeback.increment().map(String::from),
            self.reads_list.then(|| self.list.form(loads)),
            (lanes == Single).then(|| format!("0..{count}")),
            Some("pred:thumb".into()),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn run(self, cx: &mut Step) -> Result<()> {
        let Structures { transfer, list, writeback, .. } = self;
        let has_increment = writeback.increment().is_some();
        let at_base = self.loaded_operands() + usize::from(writeback != Writeback::None);
        let at_list = at_base + 2 + usize::from(has_increment);
        let base = aligned_base(cx, at_base, 0, cx.imm_below(at_base + 1, 33)?)?;
        let increment = match has_increment && !is_absent(cx, at_base + 2) {
            true => cx.read(at_base + 2, 32)?,
            false => cx.terms.int(32, transfer.bytes()),
        };
        let old = self.reads_list.then(|| list.read_tuple(cx, at_list)).transpose()?;
        let lane =
            if transfer.lanes == Single { cx.imm_below(at_list + list.operands(), transfer.shape.lanes)? } else { 0 };
        let input = old.filter(|_| transfer.reads_list()).map(|tuple| list.within(tuple));
        if let Some(loaded) = transfer.access(cx, base, input, lane)? {
            list.define(cx, loaded, old)?;
        }
        if writeback == Writeback::None { Ok(()) } else { cx.define(at_base - 1, base.bits + increment) }
    }
}
