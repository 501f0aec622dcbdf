//! The vector and scalar float instructions, apart from comparisons.

use Family::{Bare, Long, Packed, Redefined, Short};
use mirtv_machine::{Result, Step, Table, unsupported};
use mirtv_term::{Rounding, Term};

use super::generic::{BYTE_FORMATS, CUBES};
use super::mode::{Compute, Fpu, Mode};
use super::operations::{ESTIMATES, RCP_IFLAG, short_integers, sixteenths};
use crate::NO_EMULATOR;
use crate::operands::{self, BARE, Encoding, Layout, Operands, PACKED, VOP, VOP_16, VOP_64, VOP3, VOP3_16};
use crate::registers::VCC;

/// Which instructions an operation has.
#[derive(Clone, Copy)]
enum Family {
    /// VOP1 or VOP2, with their longer encodings.
    Short,
    /// VOP3 alone.
    Long,
    /// VOP3 that GFX9 redefined for binary16, under a name with `_gfx9`.
    Redefined,
    Packed,
    /// Scalar instructions, and vector ones that have only one encoding.
    Bare,
}

const ALL: &[u32] = &[16, 32, 64];
const NARROW: &[u32] = &[16, 32];
const WIDE: &[u32] = &[32, 64];
const HALF: &[u32] = &[16];
const SINGLE: &[u32] = &[32];
const DOUBLE: &[u32] = &[64];

/// An opcode's stem with its family and widths. `#` stands for the width, here and in signatures.
type Opcodes = &'static [(&'static str, Family, &'static [u32])];

const UNARY: &str = "f#=f#";
const BINARY: &str = "f#=f#,f#";
const TERNARY: &str = "f#=f#,f#,f#";

#[rustfmt::skip]
const ROWS: &[(Opcodes, &str, Compute)] = &[
    (&[("V_ADD_F#", Short, ALL), ("V_ADD_F#_pseudo", Short, DOUBLE), ("V_PK_ADD_F#", Packed, NARROW),
        ("S_ADD_F#", Bare, NARROW)],
        BINARY, |fpu, x| fpu.add(x[0], x[1])),
    (&[("V_SUB_F#", Short, NARROW), ("S_SUB_F#", Bare, NARROW)], BINARY, |fpu, x| fpu.add(x[0], x[1].fneg())),
    (&[("V_SUBREV_F#", Short, NARROW)], BINARY, |fpu, x| fpu.add(x[1], x[0].fneg())),
    (&[("V_MUL_F#", Short, ALL), ("V_MUL_F#_pseudo", Short, DOUBLE), ("V_PK_MUL_F#", Packed, NARROW),
        ("S_MUL_F#", Bare, NARROW)],
        BINARY, |fpu, x| fpu.multiply(x[0], x[1])),
    (&[("V_FMA_F#", Redefined, ALL), ("V_FMAC_F#", Short, ALL), ("V_PK_FMA_F#", Packed, NARROW),
        ("S_FMAC_F#", Bare, NARROW),
        ("V_FMAMK_F#", Bare, NARROW), ("V_FMAAK_F#", Bare, NARROW), ("S_FMAMK_F#", Bare, SINGLE),
        ("S_FMAAK_F#", Bare, SINGLE)],
        TERNARY, |fpu, x| fpu.fma(x)),
    (&[("V_MAD_F#", Redefined, NARROW), ("V_MAC_F#", Short, NARROW), ("V_MADMK_F#", Bare, NARROW),
        ("V_MADAK_F#", Bare, NARROW)],
        TERNARY, |fpu, x| fpu.mad(x)),
    (&[("V_MUL_LEGACY_F#", Short, SINGLE)], BINARY, |fpu, x| fpu.legacy_multiply(x)),
    (&[("V_MAD_LEGACY_F#", Long, SINGLE), ("V_MAC_LEGACY_F#", Short, SINGLE)], TERNARY, |fpu, x| fpu.legacy_mad(x)),
    (&[("V_FMA_LEGACY_F#", Long, SINGLE), ("V_FMAC_LEGACY_F#", Short, SINGLE)], TERNARY, |fpu, x| fpu.legacy_fma(x)),

    (&[("V_MIN_F#", Short, ALL), ("V_MIN_NUM_F#", Short, DOUBLE), ("V_PK_MIN_F#", Packed, HALF),
        ("S_MIN_F#", Bare, NARROW)],
        BINARY, |fpu, x| fpu.extreme(x[0], x[1], false)),
    (&[("V_MAX_F#", Short, ALL), ("V_MAX_NUM_F#", Short, DOUBLE), ("V_PK_MAX_F#", Packed, HALF),
        ("S_MAX_F#", Bare, NARROW)],
        BINARY, |fpu, x| fpu.extreme(x[0], x[1], true)),
    (&[("V_MINIMUM_F#", Long, ALL), ("V_PK_MINIMUM_F#", Packed, HALF), ("S_MINIMUM_F#", Bare, NARROW)],
        BINARY, |fpu, x| fpu.strict_extreme(x[0], x[1], false)),
    (&[("V_MAXIMUM_F#", Long, ALL), ("V_PK_MAXIMUM_F#", Packed, HALF), ("S_MAXIMUM_F#", Bare, NARROW)],
        BINARY, |fpu, x| fpu.strict_extreme(x[0], x[1], true)),
    (&[("V_MIN3_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.extremes(x, [false, false])),
    (&[("V_MAX3_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.extremes(x, [true, true])),
    (&[("V_MINMAX_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.extremes(x, [false, true])),
    (&[("V_MAXMIN_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.extremes(x, [true, false])),
    (&[("V_MINIMUM3_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.strict_extremes(x, [false, false])),
    (&[("V_MAXIMUM3_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.strict_extremes(x, [true, true])),
    (&[("V_MINIMUMMAXIMUM_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.strict_extremes(x, [false, true])),
    (&[("V_MAXIMUMMINIMUM_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.strict_extremes(x, [true, false])),
    (&[("V_MED3_F#", Long, NARROW)], TERNARY, |fpu, x| fpu.median(x)),
    (&[("V_MIN_LEGACY_F#", Short, SINGLE)], BINARY, |fpu, x| fpu.legacy_extreme(x, false)),
    (&[("V_MAX_LEGACY_F#", Short, SINGLE)], BINARY, |fpu, x| fpu.legacy_extreme(x, true)),

    (&[("V_CEIL_F#", Short, ALL), ("S_CEIL_F#", Bare, NARROW)], UNARY, |fpu, x| fpu.round(x[0], Rounding::Up)),
    (&[("V_FLOOR_F#", Short, ALL), ("S_FLOOR_F#", Bare, NARROW)], UNARY, |fpu, x| fpu.round(x[0], Rounding::Down)),
    (&[("V_TRUNC_F#", Short, ALL), ("S_TRUNC_F#", Bare, NARROW)],
        UNARY, |fpu, x| fpu.round(x[0], Rounding::TowardZero)),
    (&[("V_RNDNE_F#", Short, ALL), ("S_RNDNE_F#", Bare, NARROW)],
        UNARY, |fpu, x| fpu.round(x[0], Rounding::NearestEven)),
    (&[("V_FRACT_F#", Short, ALL)], UNARY, |fpu, x| fpu.fraction(x[0])),
    (&[("V_LDEXP_F#", Short, WIDE)], "f#=f#,i32", |fpu, x| fpu.scale(x)),
    (&[("V_LDEXP_F#", Short, HALF)], "f#=f#,i16", |fpu, x| fpu.scale(x)),
    (&[("V_FREXP_MANT_F#", Short, ALL)], UNARY, |fpu, x| fpu.mantissa(x[0])),
    (&[("V_FREXP_EXP_I32_F#", Short, WIDE)], "i32=f#", |fpu, x| fpu.exponent(x[0])),
    (&[("V_FREXP_EXP_I16_F#", Short, HALF)], "i16=f#", |fpu, x| fpu.exponent(x[0])),

    (&[("V_CVT_F32_F#", Short, &[16, 64]), ("S_CVT_F32_F#", Bare, HALF)], "f32=f#", |fpu, x| fpu.convert(x[0], 32)),
    (&[("V_CVT_F#_F32", Short, &[16, 64]), ("S_CVT_F#_F32", Bare, HALF)],
        "f#=f32", |fpu, x| fpu.convert(x[0], fpu.bits)),
    (&[("S_CVT_HI_F32_F#", Bare, HALF)], "f32=i32", |fpu, x| fpu.convert(x[0].lane(1, 16), 32)),
    (&[("V_CVT_F#_I32", Short, WIDE), ("S_CVT_F#_I32", Bare, SINGLE)],
        "f#=i32", |fpu, x| x[0].int_to_float(fpu.bits, true)),
    (&[("V_CVT_F#_U32", Short, WIDE), ("S_CVT_F#_U32", Bare, SINGLE)],
        "f#=i32", |fpu, x| x[0].int_to_float(fpu.bits, false)),
    (&[("V_CVT_F#_I16", Short, HALF)], "f#=i16", |_, x| x[0].int_to_float(16, true)),
    (&[("V_CVT_F#_U16", Short, HALF)], "f#=i16", |_, x| x[0].int_to_float(16, false)),
    (&[("V_CVT_F#_UBYTE0", Short, SINGLE)], "f#=i32", |_, x| x[0].lane(0, 8).int_to_float(32, false)),
    (&[("V_CVT_F#_UBYTE1", Short, SINGLE)], "f#=i32", |_, x| x[0].lane(1, 8).int_to_float(32, false)),
    (&[("V_CVT_F#_UBYTE2", Short, SINGLE)], "f#=i32", |_, x| x[0].lane(2, 8).int_to_float(32, false)),
    (&[("V_CVT_F#_UBYTE3", Short, SINGLE)], "f#=i32", |_, x| x[0].lane(3, 8).int_to_float(32, false)),
    (&[("V_CVT_OFF_F#_I4", Short, SINGLE)], "f#=i32", |_, x| sixteenths(x[0])),
    (&[("V_CVT_I32_F#", Short, WIDE), ("S_CVT_I32_F#", Bare, SINGLE)], "i32=f#", |fpu, x| fpu.integer(x[0], true)),
    (&[("V_CVT_U32_F#", Short, WIDE), ("S_CVT_U32_F#", Bare, SINGLE)], "i32=f#", |fpu, x| fpu.integer(x[0], false)),
    (&[("V_CVT_I16_F#", Short, HALF)], "i16=f#", |fpu, x| fpu.integer(x[0], true)),
    (&[("V_CVT_U16_F#", Short, HALF)], "i16=f#", |fpu, x| fpu.integer(x[0], false)),
    (&[("V_CVT_FLR_I32_F#", Short, SINGLE)], "i32=f#", |fpu, x| fpu.floor_to_integer(x[0])),
    (&[("V_CVT_RPI_I32_F#", Short, SINGLE)], "i32=f#", |fpu, x| fpu.floor_to_integer(x[0].fadd(x[0].float_like(0.5)))),
    (&[("V_CVT_PKRTZ_F16_F#", Short, SINGLE), ("S_CVT_PK_RTZ_F16_F#", Bare, SINGLE)],
        "i32=f#,f#", |fpu, x| fpu.halves_toward_zero(x)),
    (&[("V_CVT_PKNORM_I16_F#", Short, SINGLE)], "i32=f#,f#", |fpu, x| fpu.unknown_pair("amdgcn.cvt.pknorm.i16", x)),
    (&[("V_CVT_PKNORM_U16_F#", Short, SINGLE)], "i32=f#,f#", |fpu, x| fpu.unknown_pair("amdgcn.cvt.pknorm.u16", x)),
    (&[("V_CVT_PK_I16_F#", Short, SINGLE)], "i32=f#,f#", |_, x| short_integers(x, true)),
    (&[("V_CVT_PK_U16_F#", Short, SINGLE)], "i32=f#,f#", |_, x| short_integers(x, false)),
    (&[("V_CVT_PK_U8_F#", Long, SINGLE)], "i32=f#,i32,i32", |fpu, x| fpu.unknown("amdgcn.cvt.pk.u8.f32", 32, x)),
    (&[("V_PACK_B32_F#", Long, HALF)], "i32=f#,f#", |fpu, x| fpu.pack(x)),

    (&[("V_DIV_FIXUP_F#", Redefined, ALL)], TERNARY, |fpu, x| fpu.unknown("amdgcn.div.fixup", fpu.bits, x)),
    (&[("V_TRIG_PREOP_F#", Long, DOUBLE)], "f#=f#,i32", |fpu, x| fpu.unknown("amdgcn.trig.preop", 64, x)),
    (&[("V_TANH_F#", Short, NARROW)], UNARY, |fpu, x| fpu.unknown("amdgcn.tanh", fpu.bits, x)),
    (&[("V_DOT2_F16_F#", Long, HALF)], "f#=i32,i32,f#", |fpu, x| fpu.unknown("amdgcn.fdot2.f16.f16", 16, x)),
];

pub(super) fn add_opcodes(table: &mut Table) {
    for &(opcodes, signature, compute) in ROWS {
        for &(stem, family, widths) in opcodes {
            table.defer(stem, move |table| add(table, stem, family, widths, signature, compute));
        }
    }
    for row in ESTIMATES.iter().chain([&RCP_IFLAG]) {
        table.defer(&format!("V_{}", row.stem), move |table| {
            add(table, &format!("V_{}_F#", row.stem), Short, row.widths, UNARY, move |fpu, x| fpu.estimate(row, x[0]));
        });
    }
    table.defer("V_S_", |table| {
        let rows = ESTIMATES.iter().filter(|row| ["EXP", "LOG", "RCP", "RSQ", "SQRT"].contains(&row.stem));
        for (row, width) in rows.flat_map(|row| [(row, 16), (row, 32)]) {
            let (stem, signature) = (format!("V_S_{}_F{width}", row.stem), format!("f{width}=f{width}"));
            add_encodings(table, &stem, &signature, VOP3, move |fpu, x| fpu.estimate(row, x[0]));
        }
    });
    table.defer("V_CUBE", |table| {
        for name in CUBES {
            let stem = format!("V_{}_F#", name.to_uppercase());
            add(table, &stem, Long, SINGLE, TERNARY, move |fpu, x| fpu.unknown(name, 32, x));
        }
    });
    table.defer("V_DOT4", |table| BYTE_FORMATS.into_iter().for_each(|formats| add_byte_dot(table, formats)));
    table.defer("V_DIV", |table| WIDE.iter().for_each(|&width| add_division_steps(table, width)));
}

/// Only the addend has modifiers, which the two last operands repeat.
fn add_byte_dot(table: &mut Table, formats: &'static str) {
    table.add(format!("V_DOT4_F32_{}", formats.replace('.', "_").to_uppercase()), NO_EMULATOR, move |cx| {
        let [a, b, addend] = [1, 2, 4].map(|index| operands::source(cx, index, 32));
        let sources = [a?, b?, operands::with_signs(addend?, cx.imm_below(3, 4)?)];
        cx.ignore_operands_from(5);
        let sum = Fpu { mode: Mode::of(cx)?, cx, bits: 32 }.unknown(formats, 32, &sources);
        cx.define(0, sum)
    });
}

fn add_division_steps(table: &mut Table, bits: u32) {
    let signature = TERNARY.replace('#', &bits.to_string());
    operands::add(table, &format!("V_DIV_SCALE_F{bits}"), &signature, VOP3, move |cx, operands| {
        let mut fpu = Fpu { mode: Mode::of(cx)?, cx, bits };
        let [scaled, flag] = fpu.division_scale(&operands.sources);
        let scaled = finish(&mut fpu, operands, scaled)?;
        operands::define_carry(cx, flag).map(|()| scaled)
    });
    operands::add(table, &format!("V_DIV_FMAS_F{bits}"), &signature, VOP3, move |cx, operands| {
        let vcc = cx.read_unit(VCC).trunc(cx.wave_size());
        let sources = [&operands.sources[..], &[cx.lane_bit(vcc)]].concat();
        let mut fpu = Fpu { mode: Mode::of(cx)?, cx, bits };
        let result = fpu.unknown("amdgcn.div.fmas", bits, &sources);
        finish(&mut fpu, operands, result)
    });
}

fn add(
    table: &mut Table,
    stem: &str,
    family: Family,
    widths: &[u32],
    signature: &str,
    compute: impl for<'f, 's, 'a> Fn(&mut Fpu<'f, 's, 'a>, &[Term<'a>]) -> Term<'a> + Copy + Send + Sync + 'static,
) {
    for width in widths {
        let [stem, signature] = [stem, signature].map(|text| text.replace('#', &width.to_string()));
        let encodings = match (family, width) {
            (Short, 16) => VOP_16,
            (Short, 32) => VOP,
            (Short, _) => VOP_64,
            (Long, 16) => VOP3_16,
            (Long | Redefined, _) => VOP3,
            (Packed, _) => PACKED,
            (Bare, _) => BARE,
        };
        add_encodings(table, &stem, &signature, encodings, compute);
        if matches!((family, width), (Bare, 16)) && stem.starts_with("V_FMA") {
            add_encodings(table, &stem, &signature, &[("_t16", Layout::Short), ("_fake16", Layout::Short)], compute);
        }
        if let (Redefined, 16) = (family, width) {
            add_encodings(table, &format!("{stem}_gfx9"), &signature, VOP3_16, compute);
        }
    }
}

fn add_encodings(
    table: &mut Table,
    stem: &str,
    signature: &str,
    encodings: &[Encoding],
    compute: impl for<'f, 's, 'a> Fn(&mut Fpu<'f, 's, 'a>, &[Term<'a>]) -> Term<'a> + Copy + Send + Sync + 'static,
) {
    let (is_float, bits) = (signature.starts_with('f'), signature[1..3].parse().expect("a result has a width"));
    operands::add(table, stem, signature, encodings, move |cx, operands| {
        let mut fpu = Fpu { mode: Mode::of(cx)?, cx, bits };
        let result = compute(&mut fpu, &operands.sources);
        match is_float {
            true => finish(&mut fpu, operands, result),
            false if operands.clamp || operands.omod != 0 => refuse(cx, "clamp or omod"),
            false => Ok(result),
        }
    });
}

pub(super) fn refuse<T>(cx: &Step, what: &str) -> Result<T> {
    unsupported(format!("{what} on {}", cx.instruction.opcode))
}

/// Applies omod and then clamp. Chips differ on omod where signalling NaNs or subnormal results are kept.
pub(super) fn finish<'a>(fpu: &mut Fpu<'_, '_, 'a>, operands: &Operands<'a>, mut result: Term<'a>) -> Result<Term<'a>> {
    if let Some(factor) = [None, Some(2.0), Some(4.0), Some(0.5)][operands.omod as usize] {
        if !(fpu.mode.ignores_signalling && fpu.mode.flushing(result.width()).results) {
            return refuse(fpu.cx, "omod in this mode");
        }
        let scaled = fpu.multiply(result, result.float_like(factor));
        result = scaled.is_float_zero().select(scaled.like(0), scaled);
    }
    Ok(if operands.clamp { fpu.clamp(result) } else { result })
}
