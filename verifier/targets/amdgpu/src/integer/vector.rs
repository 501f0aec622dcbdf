//! The vector ALU.

use mirtv_generic::lanes::Binary;
use mirtv_ir::RegFlags;
use mirtv_machine::{Check, Table, unsupported};
use mirtv_term::Term;

use super::SIGNS;
use super::bits::{
    DIFFERENCES, average_bytes, bit_field, bit_mask, highest_change, highest_one, lowest_one, median, multiply_24,
    multiply_add_64, pack_clamped, permute_bytes, shift_left, shift_right, truth_table, with_carry, wrap_or_clamp,
};
use crate::operands::{
    self, BARE, Encoding, Layout, PACKED, VOP, VOP_16, VOP_64, VOP3, VOP3_16, define_carry, vcc_definition,
};

/// An operation's width, the start of its name, and its encodings.
type Size = (u32, &'static str, &'static [Encoding]);

/// Operations on 16 bits that were VOP2 until gfx10.
const ONCE_VOP2: &[Encoding] = &[
    ("_e32", Layout::Short),
    ("_e64", Layout::Long),
    ("_sdwa", Layout::Sdwa),
    ("_opsel_e64", Layout::OpSel),
    ("_t16_e64", Layout::OpSel),
    ("_fake16_e64", Layout::Long),
];

const HALVES: [Size; 2] = [(16, "V_", ONCE_VOP2), (16, "V_PK_", PACKED)];
const WORD: Size = (32, "V_", VOP);

/// The signature of `N` sources and a result, all of one width.
fn uniform<const N: usize>(width: u32) -> String {
    format!("i{width}={}", vec![format!("i{width}"); N].join(","))
}

/// Adds an operation on one width, given whether it is to clamp.
fn add_clamped<const N: usize>(
    table: &mut Table,
    (name, width, encodings): (&str, u32, &[Encoding]),
    compute: impl for<'a> Fn([Term<'a>; N], bool) -> Term<'a> + Clone + Send + Sync + 'static,
) {
    operands::add(table, name, &uniform::<N>(width), encodings, move |_, op| Ok(compute(op.get(), op.clamp)));
}

/// Adds an operation for which clamping has no stated meaning.
fn add_mixed<const N: usize>(
    table: &mut Table,
    (name, signature, encodings): (&str, &str, &[Encoding]),
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Clone + Send + Sync + 'static,
) {
    operands::add(table, name, signature, encodings, move |cx, op| {
        if op.clamp { unsupported(format!("clamp on {}", cx.instruction.opcode)) } else { Ok(compute(op.get())) }
    });
}

/// The same, on one width.
fn add<const N: usize>(
    table: &mut Table,
    (name, width, encodings): (&str, u32, &[Encoding]),
    compute: impl for<'a> Fn([Term<'a>; N]) -> Term<'a> + Clone + Send + Sync + 'static,
) {
    add_mixed(table, (name, &uniform::<N>(width), encodings), compute);
}

pub(super) fn add_opcodes(table: &mut Table) {
    add_moves(table);
    add_sums(table);
    add_carries(table);
    add_logic(table);
    add_shifts(table);
    add_fields(table);
    for (sign, signed) in SIGNS {
        add_products(table, sign, signed);
        add_extremes(table, sign, signed);
    }
}

fn add_moves(table: &mut Table) {
    let moves = [
        ("V_MOV_B16", 16, VOP_16),
        ("V_MOV_B32", 32, VOP),
        ("V_MOV_B64", 64, VOP_64),
        ("V_MOV_B64_PSEUDO", 64, BARE),
        ("V_ACCVGPR_MOV_B32", 32, BARE),
        ("V_ACCVGPR_READ_B32", 32, VOP3),
        ("V_ACCVGPR_WRITE_B32", 32, VOP3),
        ("AV_MOV_B32_IMM_PSEUDO", 32, BARE),
        ("AV_MOV_B64_IMM_PSEUDO", 64, BARE),
    ];
    for row in moves {
        add(table, row, |[a]| a);
    }
    // Each result is tied to the source of the other.
    for (name, width) in [("V_SWAP_B16", 16), ("V_SWAP_B32", 32)] {
        table.add(name, Check::Untestable("it has two results, which the comparison does not read"), move |cx| {
            if cx.program.allocated && (cx.reg(2)?.flags | cx.reg(3)?.flags).contains(RegFlags::UNDEF) {
                // The cure for one of gfx90a's hazards marks live registers so.
                return unsupported("a swap of registers that are marked `undef`");
            }
            let (first, second) = (cx.read(2, width)?, cx.read(3, width)?);
            if cx.program.allocated && (cx.reg(0)?.reg != cx.reg(3)?.reg || cx.reg(1)?.reg != cx.reg(2)?.reg) {
                cx.breach("the results of a swap are not its sources");
            }
            cx.define(0, first)?;
            cx.define(1, second)
        });
    }
    for (sign, signed) in SIGNS {
        add_mixed(table, (&format!("V_CVT_{sign}32_{sign}16"), "i32=i16", VOP_16), move |[a]| a.extend(32, signed));
        add(table, (&format!("V_CVT_PK_{sign}16_{sign}32"), 32, VOP), move |both| pack_clamped(both, signed, signed));
    }
    add_mixed(table, ("V_SAT_PK_U8_I16", "i16=i32", VOP_16), |[a]| {
        pack_clamped([a.lane(0, 16), a.lane(1, 16)], true, false)
    });
}

/// The operands of `ADD`, `SUB` or `SUBREV`, in the order of the operation.
fn in_order<'a>(name: &str, [a, b]: [Term<'a>; 2]) -> [Term<'a>; 2] {
    if name.ends_with("REV") { [b, a] } else { [a, b] }
}

fn sum<'a>(name: &str, sources: [Term<'a>; 2], signed: bool, clamp: bool) -> Term<'a> {
    let [a, b] = in_order(name, sources);
    match (name == "ADD", clamp) {
        (true, false) => a + b,
        (true, true) => a.saturating_add(b, signed),
        (false, false) => a - b,
        (false, true) => a.saturating_sub(b, signed),
    }
}

fn add_sums(table: &mut Table) {
    for name in ["ADD", "SUB", "SUBREV"] {
        let mut rows = vec![("V_", "U16", 16, VOP), ("V_", "U32", 32, VOP)];
        if name != "SUBREV" {
            rows.extend([("V_", "NC_U16", 16, VOP3_16), ("V_", "I16", 16, VOP3_16), ("V_", "I32", 32, VOP3)]);
            rows.extend([("V_PK_", "U16", 16, PACKED), ("V_PK_", "I16", 16, PACKED), ("V_", "U64", 64, VOP_64)]);
            // The pseudo defines `vcc` for its expansion to use.
            operands::add(table, &format!("V_{name}_U64_PSEUDO"), "i64=i64,i64", BARE, move |cx, op| {
                cx.define_undef(vcc_definition(cx)?).map(|()| sum(name, op.get(), false, false))
            });
        }
        for (prefix, kind, width, encodings) in rows {
            add_clamped(table, (&format!("{prefix}{name}_{kind}"), width, encodings), move |sources, clamp| {
                sum(name, sources, kind.starts_with('I'), clamp)
            });
        }
    }
    add(table, ("V_ADD3_U32", 32, VOP3), |[a, b, c]| a + b + c);
    add(table, ("V_XAD_U32", 32, VOP3), |[a, b, c]| (a ^ b) + c);
    add(table, ("V_LERP_U8", 32, VOP3), average_bytes);
    for (name, differences) in DIFFERENCES {
        add_clamped(table, (&format!("V_{name}"), 32, VOP3), move |words, clamp| differences.add_to(words, clamp));
    }
}

fn add_carries(table: &mut Table) {
    for (name, chained) in [("ADD", "ADDC"), ("SUB", "SUBB"), ("SUBREV", "SUBBREV")] {
        operands::add(table, &format!("V_{name}_CO_U32"), "i32,mask=i32,i32", VOP, move |cx, op| {
            let [a, b] = in_order(name, op.get());
            define_carry(cx, if name == "ADD" { a.add_overflows(b, false) } else { a.sub_overflows(b, false) })?;
            Ok(sum(name, op.get(), false, op.clamp))
        });
        operands::add(table, &format!("V_{chained}_U32"), "i32,mask=i32,i32,mask", VOP, move |cx, op| {
            let (result, carry) = with_carry(in_order(name, op.get()), op.sources[2], name != "ADD");
            define_carry(cx, carry)?;
            Ok(if op.clamp { carry.select(result.like(if name == "ADD" { -1 } else { 0 }), result) } else { result })
        });
    }
}

fn add_products(table: &mut Table, sign: char, signed: bool) {
    add(table, (&format!("V_MUL_LO_{sign}32"), 32, VOP3), |[a, b]| a * b);
    add(table, (&format!("V_MUL_HI_{sign}32"), 32, VOP3), move |[a, b]| a.mul_high(b, signed));
    add(table, (&format!("V_MUL_HI_{sign}32_{sign}24"), 32, VOP), move |[a, b]| {
        multiply_24(a, b, signed, 64).lane(1, 32)
    });
    add_clamped(table, (&format!("V_MUL_{sign}32_{sign}24"), 32, VOP), move |[a, b], clamp| {
        wrap_or_clamp(32, signed, clamp, |width| multiply_24(a, b, signed, width))
    });
    add_clamped(table, (&format!("V_MAD_{sign}32_{sign}24"), 32, VOP3), move |[a, b, c], clamp| {
        multiply_add([a.trunc(24), b.trunc(24), c], signed, clamp)
    });
    let rows = [
        (format!("V_MAD_{sign}16"), "i16=i16,i16,i16", VOP3),
        (format!("V_MAD_{sign}16_gfx9"), "i16=i16,i16,i16", VOP3_16),
        (format!("V_PK_MAD_{sign}16"), "i16=i16,i16,i16", PACKED),
        (format!("V_MAD_{sign}32_{sign}16"), "i32=i16,i16,i32", VOP3_16),
        (format!("V_MAD_NC_{sign}64_{sign}32"), "i64=i32,i32,i64", VOP3),
    ];
    for (name, signature, encodings) in rows {
        operands::add(table, &name, signature, encodings, move |_, op| Ok(multiply_add(op.get(), signed, op.clamp)));
    }
    let encodings = [("_e64", Layout::Long), ("_gfx11_e64", Layout::Long)];
    operands::add(table, &format!("V_MAD_{sign}64_{sign}32"), "i64,mask=i32,i32,i64", &encodings, move |cx, op| {
        define_carry(cx, multiply_add_64(op.get(), signed).1).map(|()| multiply_add(op.get(), signed, op.clamp))
    });
    if !signed {
        for (width, prefix, encodings) in HALVES {
            add(table, (&format!("{prefix}MUL_LO_U16"), width, encodings), |[a, b]| a * b);
        }
        add(table, ("V_MUL_U64", 64, VOP_64), |[a, b]| a * b);
        add(table, ("V_MAD_U32", 32, VOP3), |[a, b, c]| a * b + c);
    }
}

/// At the width of the addend.
fn multiply_add<'a>([a, b, c]: [Term<'a>; 3], signed: bool, clamp: bool) -> Term<'a> {
    wrap_or_clamp(c.width(), signed, clamp, |width| {
        a.extend(width, signed) * b.extend(width, signed) + c.extend(width, signed)
    })
}

fn add_extremes(table: &mut Table, sign: char, signed: bool) {
    type Extreme = for<'a> fn(Term<'a>, Term<'a>, bool) -> Term<'a>;
    let (min, max): (Extreme, Extreme) = (|a, b, signed| a.min(b, signed), |a, b, signed| a.max(b, signed));
    for (name, pick, opposite, then) in [("MIN", min, "MAX", max), ("MAX", max, "MIN", min)] {
        for (width, prefix, encodings) in HALVES.into_iter().chain([WORD, (64, "V_", VOP3)]) {
            add(table, (&format!("{prefix}{name}_{sign}{width}"), width, encodings), move |[a, b]| pick(a, b, signed));
        }
        for (width, prefix, encodings) in [(16, "V_", VOP3_16), (16, "V_PK_", PACKED), (32, "V_", VOP3)] {
            add(table, (&format!("{prefix}{name}3_{sign}{width}"), width, encodings), move |[a, b, c]| {
                pick(pick(a, b, signed), c, signed)
            });
        }
        add(table, (&format!("V_{name}{opposite}_{sign}32"), 32, VOP3), move |[a, b, c]| {
            then(pick(a, b, signed), c, signed)
        });
    }
    for (width, encodings) in [(16, VOP3_16), (32, VOP3)] {
        add(table, (&format!("V_MED3_{sign}{width}"), width, encodings), move |all| median(all, signed));
    }
}

fn add_logic(table: &mut Table) {
    const TRUE_AND_FAKE: &[Encoding] = &[("_t16_e64", Layout::OpSel), ("_fake16_e64", Layout::Long)];
    let bitwise: [(&str, Binary); 3] = [("AND", |a, b| a & b), ("OR", |a, b| a | b), ("XOR", |a, b| a ^ b)];
    for (name, compute) in bitwise {
        add(table, (&format!("V_{name}_B32"), 32, VOP), move |[a, b]| compute(a, b));
        add(table, (&format!("V_{name}_B16"), 16, TRUE_AND_FAKE), move |[a, b]| compute(a, b));
    }
    add(table, ("V_NOT_B16", 16, VOP_16), |[a]| !a);
    add(table, ("V_NOT_B32", 32, VOP), |[a]| !a);
    add(table, ("V_XNOR_B32", 32, VOP), |[a, b]| !(a ^ b));
    add(table, ("V_OR3_B32", 32, VOP3), |[a, b, c]| a | b | c);
    add(table, ("V_XOR3_B32", 32, VOP3), |[a, b, c]| a ^ b ^ c);
    add(table, ("V_AND_OR_B32", 32, VOP3), |[a, b, c]| a & b | c);
    add(table, ("V_BFI_B32", 32, VOP3), |[mask, a, b]| mask & a | !mask & b);
    let tables = [
        ("V_BITOP3_B32", "i32=i32,i32,i32,k8", VOP3),
        ("V_BITOP3_B16", "i16=i16,i16,i16,k8", &VOP3_16[..1]),
        ("V_BITOP3_B16_gfx1250", "i16=i16,i16,i16,k8", VOP3_16),
    ];
    for row in tables {
        add_mixed(table, row, |[a, b, c, entries]| truth_table(&[a, b, c], entries, a.width()));
    }
}

fn add_shifts(table: &mut Table) {
    let shifts: [(&str, char, Binary); 3] = [
        ("LSHL", 'B', shift_left),
        ("LSHR", 'B', |a, by| shift_right(a, by, false)),
        ("ASHR", 'I', |a, by| shift_right(a, by, true)),
    ];
    for (name, kind, shift) in shifts {
        for (width, prefix, encodings) in HALVES.into_iter().chain([WORD]) {
            add(table, (&format!("{prefix}{name}REV_{kind}{width}"), width, encodings), move |[by, a]| shift(a, by));
        }
        add_mixed(table, (&format!("V_{name}REV_{kind}64"), "i64=i32,i64", VOP3), move |[by, a]| shift(a, by));
        add(table, (&format!("V_{name}_{kind}32"), 32, VOP), move |[a, by]| shift(a, by));
        add_mixed(table, (&format!("V_{name}_{kind}64"), "i64=i64,i32", VOP3), move |[a, by]| shift(a, by));
    }
    add_mixed(table, ("V_LSHLREV_B64_pseudo", "i64=i32,i64", VOP_64), |[by, a]| shift_left(a, by));
    add(table, ("V_LSHL_OR_B32", 32, VOP3), |[a, by, c]| shift_left(a, by) | c);
    add(table, ("V_LSHL_ADD_U32", 32, VOP3), |[a, by, c]| shift_left(a, by) + c);
    add(table, ("V_ADD_LSHL_U32", 32, VOP3), |[a, b, by]| shift_left(a + b, by));
    // Amounts above 4 are not supported by the hardware.
    operands::add(table, "V_LSHL_ADD_U64", "i64=i64,i32,i64", VOP3, |cx, op| {
        let [a, by, c] = op.get();
        Ok(by.trunc(3).ule(cx.terms.int(3, 4)).select(shift_left(a, by.trunc(3).zext(32)) + c, cx.choose(64)))
    });
}

fn add_fields(table: &mut Table) {
    for (sign, signed) in SIGNS {
        add(table, (&format!("V_BFE_{sign}32"), 32, VOP3), move |[a, low, size]| {
            bit_field(a, low, size.trunc(5), signed)
        });
    }
    add(table, ("V_BFM_B32", 32, VOP), |[size, low]| bit_mask(size, low, 32));
    add(table, ("V_BFREV_B32", 32, VOP), |[a]| a.reverse(1));
    add(table, ("V_BCNT_U32_B32", 32, VOP), |[a, b]| a.count_ones() + b);
    add(table, ("V_FFBH_U32", 32, VOP), |[a]| highest_one(a));
    add(table, ("V_FFBH_I32", 32, VOP), |[a]| highest_change(a));
    add(table, ("V_FFBL_B32", 32, VOP), |[a]| lowest_one(a));
    add(table, ("V_PERM_B32", 32, VOP3), permute_bytes);
    let whole = [("_e64", Layout::Long), ("_opsel_e64", Layout::OpSel), ("_fake16_e64", Layout::OpSel)];
    let forms = [("i32=i32,i32,i32", &whole[..]), ("i32=i32,i32,i16", &[("_t16_e64", Layout::OpSel)])];
    for (name, unit) in [("V_ALIGNBIT_B32", 0), ("V_ALIGNBYTE_B32", 3)] {
        for (signature, encodings) in forms {
            add_mixed(table, (name, signature, encodings), move |[high, low, by]| {
                low.funnel_right(high, by.shl_by(unit))
            });
        }
    }
}
