//! Constant vectors: eight bits that an instruction expands, or else a load from the constant pool.

use mirtv_ir::{MemFlags, MemOperand, Operand, Scalar, SymbolOperand, Type};

use super::registers::{imm, letter};
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::select::Family;

pub(super) const FAMILY: Family = Family {
    rules: &[],
    samples: &[
        (
            "G_BUILD_VECTOR",
            "%c:gpr(s32) = G_CONSTANT i32 $0\n%r:fpr($1) = OP $2",
            &[
                "0|-1|16711935|50529027|196611|50332416|-196612|768|50331648|-196609|1023|262143|-1024|-262144|1065353216
                |-1073217536|305419896",
                "<2 x s32>;%c, %c|<4 x s32>;%c, %c, %c, %c",
            ],
        ),
        ("G_BUILD_VECTOR", "%c:fpr(s64) = G_FCONSTANT double $0\n%r:fpr(<2 x s64>) = OP %c, %c", &["1.0|-2.5|0.1"]),
        (
            "G_BUILD_VECTOR_TRUNC",
            "%c:gpr(s32) = G_CONSTANT i32 -2\n%d:gpr(s32) = G_CONSTANT i32 7\n%r:fpr(<4 x s16>) = OP $0",
            &["%c, %c, %c, %c|%c, %d, %d, %c|%c, %d, %a:gpr(s32), %c"],
        ),
    ],
};

/// One way to expand eight bits.
struct Form {
    /// For a D register, if there is one, and for a Q register.
    opcodes: (Option<&'static str>, &'static str),
    lane_bits: u32,
    /// The values of the second operand, if there is one.
    shifts: &'static [u32],
    expand: fn(u64, u32) -> u64,
}

const fn form(
    opcodes: (Option<&'static str>, &'static str),
    lane_bits: u32,
    shifts: &'static [u32],
    expand: fn(u64, u32) -> u64,
) -> Form {
    Form { opcodes, lane_bits, shifts, expand }
}

/// The shift operands for `MSL #8` and `MSL #16`.
const SHIFTING_ONES: &[u32] = &[264, 272];

const FORMS: &[Form] = &[
    form((Some("MOVID"), "MOVIv2d_ns"), 64, &[], |bits, _| (0..8).map(|at| (bits >> at & 1) * (255 << (8 * at))).sum()),
    form((Some("MOVIv8b_ns"), "MOVIv16b_ns"), 8, &[], |bits, _| bits),
    form((Some("MOVIv4i16"), "MOVIv8i16"), 16, &[0, 8], |bits, by| bits << by),
    form((Some("MVNIv4i16"), "MVNIv8i16"), 16, &[0, 8], |bits, by| !(bits << by)),
    form((Some("MOVIv2i32"), "MOVIv4i32"), 32, &[0, 8, 16, 24], |bits, by| bits << by),
    form((Some("MVNIv2i32"), "MVNIv4i32"), 32, &[0, 8, 16, 24], |bits, by| !(bits << by)),
    form((Some("MOVIv2s_msl"), "MOVIv4s_msl"), 32, SHIFTING_ONES, |bits, by| !(!bits << (by % 64))),
    form((Some("MVNIv2s_msl"), "MVNIv4s_msl"), 32, SHIFTING_ONES, |bits, by| !bits << (by % 64)),
    form((Some("FMOVv2f32_ns"), "FMOVv4f32_ns"), 32, &[], |bits, _| float(bits, 32, 8)),
    form((None, "FMOVv2f64_ns"), 64, &[], |bits, _| float(bits, 64, 11)),
];

/// A sign, three bits of exponent and four of fraction, in a format of `size` bits.
fn float(bits: u64, size: u32, exponent_bits: u32) -> u64 {
    let top = (1 << (exponent_bits - 3)) - (bits >> 6 & 1);
    (bits >> 7) << (size - 1) | (top << 6 | bits & 63) << (size - exponent_bits - 5)
}

impl Form {
    /// The operands with which it gives `bytes`.
    fn operands(&self, bytes: &[u8]) -> Option<Vec<Operand>> {
        let shifts = self.shifts.iter().copied().map(Some).chain(self.shifts.is_empty().then_some(None));
        let mut all = shifts.flat_map(|shift| (0..256u32).map(move |bits| (bits, shift)));
        let (bits, shift) = all.find(|&(bits, shift)| {
            let lane = (self.expand)(bits.into(), shift.unwrap_or(0)).to_le_bytes();
            bytes.chunks(self.lane_bits as usize / 8).all(|wanted| lane.starts_with(wanted))
        })?;
        Some([bits].into_iter().chain(shift).map(imm).collect())
    }
}

impl Builder<'_> {
    /// `bytes` are as many as fill `ty`, which is a D or a Q register.
    pub(super) fn constant_vector(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let opcode = |form: &Form| if ty.bits() == 64 { form.opcodes.0 } else { Some(form.opcodes.1) };
        match FORMS.iter().find_map(|form| Some((opcode(form)?, form.operands(bytes)?))) {
            Some((opcode, operands)) => self.neon(opcode, ty, operands),
            None => self.pooled(ty, bytes),
        }
    }

    fn pooled(&mut self, ty: Type, bytes: &[u8]) -> Value {
        let entry = self.pool_entry(bytes);
        let part = |flags: &[&str]| {
            let mut part = SymbolOperand::new(entry.clone());
            part.target_flags = flags.iter().map(|&flag| flag.into()).collect();
            Operand::Symbol(part.into())
        };
        let pointer = Type::Scalar(Scalar::Pointer { space: 0, bits: 64 });
        let (page, loaded) = (
            self.make((Bank::General, pointer), "ADRP", vec![part(&["aarch64-page"])]),
            self.temporary(Bank::Simd, ty),
        );
        let opcode = format!("LDR{}ui", letter(ty.bits()).to_ascii_uppercase());
        let load = self.emit(&opcode, [loaded.result(), page.into(), part(&["aarch64-pageoff", "aarch64-nc"])]);
        let access = load.memory.push_mut(MemOperand::default());
        access.flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT;
        (access.ty, access.alignment) = (Some(ty), bytes.len() as u64);
        loaded
    }
}
