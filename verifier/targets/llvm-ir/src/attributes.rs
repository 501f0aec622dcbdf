//! What attributes and metadata promise of a value.

use mirtv_ir::code::{Argument, Operation, Parameter, Signature, is_convention};
use mirtv_ir::{Operand, Predicate, Scalar, VReg};
use mirtv_machine::facts::fact;
use mirtv_machine::{Result, malformed, unsupported};
use num_bigint::BigUint;

use crate::builder::{Builder, read, with_element};
use crate::opcodes::{NOUNDEF, POISON_UNLESS};

/// The classes of `nofpclass`, each with its bits in the mask of `G_IS_FPCLASS`.
const FLOAT_CLASSES: [(&str, i64); 16] = [
    ("snan", 1),
    ("qnan", 2),
    ("nan", 3),
    ("ninf", 4),
    ("nnorm", 8),
    ("nsub", 0x10),
    ("nzero", 0x20),
    ("pzero", 0x40),
    ("psub", 0x80),
    ("pnorm", 0x100),
    ("pinf", 0x200),
    ("inf", 0x204),
    ("norm", 0x108),
    ("sub", 0x90),
    ("zero", 0x60),
    ("all", ALL_CLASSES),
];
const ALL_CLASSES: i64 = 0x3ff;

/// A value that breaks one of these is poison.
#[derive(Default)]
pub struct Promises {
    is_nonnull: bool,
    alignment: Option<u64>,
    /// It lies in one interval of each list.
    ranges: Vec<Vec<(BigUint, BigUint)>>,
    excluded_classes: i64,
    /// Poison is undefined behaviour.
    is_defined: bool,
}

/// Refuses any attribute that the table of facts does not have, and those that only a GPU's conventions read.
pub fn check_signature(signature: &Signature, has_lanes: bool) -> Result<()> {
    let attributes = signature.parameters.iter().chain([&signature.result]).flat_map(|found| &found.attributes);
    let is_known = |name: &str| match name {
        "inreg" | "byref" => has_lanes,
        _ => is_convention(name) || fact(&format!("ir.attribute.{name}")).is_some(),
    };
    let mut unknown = attributes.filter(|found| !is_known(&found.name));
    let lacks_type = |it: &Parameter| it.has("byval") && it.pointee("byval").is_none();
    match unknown.next() {
        Some(attribute) => unsupported(format!("the attribute {}", attribute.name.escape_debug())),
        None if signature.parameters.iter().any(lacks_type) => unsupported("a `byval` with no type"),
        None => Ok(()),
    }
}

/// Likewise for metadata.
pub fn check_metadata(operation: &Operation) -> Result<()> {
    let is_common = |kind: &str| kind == "tbaa" || kind == "dbg";
    let mut kinds = operation.metadata.iter().map(|found| &found.0);
    match kinds.find(|kind| !is_common(kind) && fact(&format!("ir.metadata.{kind}")).is_none()) {
        Some(kind) => unsupported(format!("the metadata !{}", kind.escape_debug())),
        None => Ok(()),
    }
}

impl Promises {
    pub fn of(parameter: &Parameter) -> Result<Promises> {
        let class = |word| FLOAT_CLASSES.iter().find(|class| class.0 == word).map(|class| class.1);
        let excluded_classes = match parameter.attribute("nofpclass") {
            Some(Argument::Text(words)) => words.split_whitespace().try_fold(0, |all, word| Some(all | class(word)?)),
            Some(&Argument::Number(mask)) => Some(mask as i64 & ALL_CLASSES),
            _ => Some(0),
        };
        let range = parameter.attributes.iter().filter_map(|found| match &found.argument {
            Argument::Range([from, to]) => Some(vec![(from.clone(), to.clone())]),
            _ => None,
        });
        Ok(Promises {
            is_nonnull: parameter.has("nonnull"),
            alignment: parameter.number("align").filter(|_| !parameter.has("byval")),
            ranges: range.collect(),
            excluded_classes: excluded_classes.map_or_else(|| malformed("`nofpclass` names no class"), Ok)?,
            is_defined: parameter.has("noundef"),
        })
    }
}

impl Builder<'_> {
    /// `promises` with those of an instruction's metadata.
    pub fn with_metadata(&self, mut promises: Promises, operation: &Operation) -> Result<Promises> {
        if let Some(node) = operation.node("range") {
            let Some(intervals) = self.module.range(node) else { return unsupported("a `!range` that is not listed") };
            promises.ranges.push(intervals.clone());
        }
        if operation.opcode != "load" {
            return Ok(promises);
        }
        promises.is_nonnull |= operation.node("nonnull").is_some();
        promises.is_defined |= operation.node("noundef").is_some();
        promises.alignment = promises.alignment.max(operation.node("align").and_then(|node| self.module.number(node)));
        Ok(promises)
    }

    /// The same value, but poison where it breaks a promise.
    pub fn promised(&mut self, registers: Vec<VReg>, promises: &Promises) -> Vec<VReg> {
        let keep = |mut value: VReg| {
            for holds in self.tests(value, promises) {
                let format = self.function.vreg(value).special_format;
                value = self.compute(POISON_UNLESS, self.ty(value), [read(value), read(holds)]);
                self.function.vregs[value.0 as usize].special_format = format;
            }
            if promises.is_defined {
                self.emit(NOUNDEF, &[], [read(value)]);
            }
            value
        };
        registers.into_iter().map(keep).collect()
    }

    /// A truth value for each promise that may make poison.
    fn tests(&mut self, value: VReg, promises: &Promises) -> Vec<VReg> {
        let (ty, mut tests) = (self.ty(value), Vec::new());
        let (truths, bits) = (with_element(ty, Scalar::Bits(1)), ty.element().bits());
        if promises.is_nonnull {
            let zero = self.constant(ty, 0);
            tests.push(self.compare(Predicate::Ne, value, zero));
        }
        if let Some(alignment @ 2..) = promises.alignment {
            let [mask, zero] = [alignment - 1, 0].map(|number| self.constant(ty, number.into()));
            let low = self.compute("G_AND", ty, [read(value), read(mask)]);
            tests.push(self.compare(Predicate::Eq, low, zero));
        }
        for intervals in &promises.ranges {
            let mut within = self.constant(truths, 0);
            for (from, to) in intervals {
                let modulus = BigUint::from(1u8) << bits;
                let [from, length] =
                    [from % &modulus, (to + &modulus - from % &modulus) % &modulus].map(|it| self.splat(ty, &it));
                let distance = self.compute("G_SUB", ty, [read(value), read(from)]);
                let here = self.compare(Predicate::Ult, distance, length);
                within = self.compute("G_OR", truths, [read(within), read(here)]);
            }
            tests.push(within);
        }
        if promises.excluded_classes != 0 {
            let allowed = Operand::Imm(ALL_CLASSES & !promises.excluded_classes);
            tests.push(self.compute("G_IS_FPCLASS", truths, [read(value), allowed]));
        }
        tests
    }
}
