//! Comparisons, and selection by a lane mask.

use mirtv_machine::Table;
use mirtv_term::Term;

use super::SIGNS;
use super::bits::shift_right;
use crate::operands::{self, BARE, Encoding, Layout, VOP, VOP_16, VOP_64};

pub(super) type Relation = for<'a> fn(Term<'a>, Term<'a>, bool) -> Term<'a>;

/// In the order of LLVM's predicates.
pub(super) const RELATIONS: [(&str, Relation); 6] = [
    ("EQ", |a, b, _| a.equals(b)),
    ("NE", |a, b, _| a.differs(b)),
    ("GT", |a, b, signed| b.less(a, signed)),
    ("GE", |a, b, signed| !a.less(b, signed)),
    ("LT", |a, b, signed| a.less(b, signed)),
    ("LE", |a, b, signed| !b.less(a, signed)),
];

const TRIVIAL: [(&str, Relation); 2] =
    [("F", |a, _, _| a.terms().truth(false)), ("T", |a, _, _| a.terms().truth(true))];

pub(super) fn add_opcodes(table: &mut Table) {
    table.defer("V_CMP", add_vector);
    table.defer("S_CMP", add_scalar);
    table.defer("S_BITCMP", |table| {
        for (wanted, width) in [(0, 32), (0, 64), (1, 32), (1, 64)] {
            let (stem, signature) = (format!("S_BITCMP{wanted}_B{width}"), format!("scc=i{width},i32"));
            operands::add(table, &stem, &signature, BARE, move |cx, op| {
                let [value, place] = op.get();
                Ok(shift_right(value, place, false).bit(0).equals(cx.terms.int(1, wanted)))
            });
        }
    });
    table.defer("V_CNDMASK", |table| {
        const HALVES: &[Encoding] = &[
            ("_t16_e32", Layout::Short),
            ("_t16_e64", Layout::OpSel),
            ("_fake16_e32", Layout::Short),
            ("_fake16_e64", Layout::Long),
        ];
        // The modifiers work on signs, whatever the values are.
        for (name, width, encodings) in [("B16", 16, HALVES), ("B32", 32, VOP), ("B64_PSEUDO", 64, BARE)] {
            let signature = format!("i{width}=f{width},f{width},mask");
            operands::add(table, &format!("V_CNDMASK_{name}"), &signature, encodings, |_, op| {
                let [otherwise, then, condition] = op.get();
                Ok(condition.select(then, otherwise))
            });
        }
    });
}

fn add_vector(table: &mut Table) {
    for (name, holds) in RELATIONS.into_iter().chain(TRIVIAL) {
        for (width, encodings) in [(16, VOP_16), (32, VOP), (64, VOP_64)] {
            for (sign, signed) in SIGNS {
                let (stem, signature) = (format!("V_CMP_{name}_{sign}{width}"), format!("mask=i{width},i{width}"));
                operands::add(table, &stem, &signature, encodings, move |_, op| {
                    Ok(holds(op.sources[0], op.sources[1], signed))
                });
            }
        }
    }
}

fn add_scalar(table: &mut Table) {
    for (name, holds) in RELATIONS {
        let name = if name == "NE" { "LG" } else { name };
        let mut add = |stem: String, signature, signed| {
            operands::add(table, &stem, signature, BARE, move |_, op| {
                let [a, b] = op.get();
                Ok(holds(a, b.extend(a.width(), signed), signed))
            });
        };
        for (sign, signed) in SIGNS {
            add(format!("S_CMP_{name}_{sign}32"), "scc=i32,i32", signed);
            add(format!("S_CMPK_{name}_{sign}32"), "scc=i32,k16", signed);
        }
        if matches!(name, "EQ" | "LG") {
            add(format!("S_CMP_{name}_U64"), "scc=i64,i64", false);
        }
    }
}
