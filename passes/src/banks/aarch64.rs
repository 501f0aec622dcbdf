//! AArch64's banks: `gpr` for integers and pointers, `fpr` for floats and vectors.
//!
//! A type does not say whether 32 or 64 bits are a float. So the registers that phis, selects and copies join form a
//! web, and a web goes to the bank that more of its definitions and uses need.

use mirtv_ir::{Function, Instruction, Operand, Reg, Type, VReg};
use petgraph::unionfind::UnionFind;

use super::repair::repair;
use crate::edit::{Editor, defined_by, is_def, name_of, virtual_register};
use crate::sample::fill_in;
use crate::types::Shape;
use crate::{Pass, Sample, Stop, Target};

pub(super) const ASSIGN: &str = "aarch64-assign-banks";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Bank {
    General,
    Simd,
}

impl Bank {
    pub fn name(self) -> &'static str {
        if self == Bank::General { "gpr" } else { "fpr" }
    }

    /// Of a register that has a bank or a class.
    pub fn of(function: &Function, register: VReg) -> Option<Bank> {
        let class = function.vreg(register).class.as_ref()?;
        Some(if class.contains("gpr") || class.contains("seqpairs") { Bank::General } else { Bank::Simd })
    }

    /// Only SIMD registers hold vectors, and scalars of other sizes than 32 and 64 bits.
    fn for_type(ty: Type) -> Option<Bank> {
        (ty.is_vector() || ![32, 64].contains(&ty.bits())).then_some(Bank::Simd)
    }
}

/// What an instruction asks of one of its operands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Must(Bank),
    /// Either will do, but this is cheaper.
    Prefers(Bank),
    /// The bank of the result.
    Joined,
    Nothing,
}

/// Opcodes that begin like those of float arithmetic.
const NOT_FLOATS: [&str; 5] = ["G_FREEZE", "G_FRAME_INDEX", "G_FENCE", "G_FSHL", "G_FSHR"];

fn need(function: &Function, instruction: &Instruction, index: usize) -> Need {
    let ty = |index: usize| function.vreg(virtual_register(instruction.operands.get(index)?)?).ty;
    let is_simd = |index| ty(index).and_then(Bank::for_type).is_some();
    let (general, simd, is_result) = (Need::Must(Bank::General), Need::Must(Bank::Simd), index < instruction.defs);
    let has_simd_operand = (0..instruction.operands.len()).any(is_simd);
    let is_plain_access = |moved: Type| {
        instruction
            .memory
            .first()
            .is_some_and(|it| it.ordering.is_none() && it.ty.map(Type::bits) == Some(moved.bits()))
    };
    let is_whole_lane = || {
        let lanes = (0..instruction.operands.len()).filter_map(ty).find(|ty| ty.is_vector());
        lanes.is_none_or(|vector| vector.lane_bits() >= 32)
    };
    match name_of(instruction) {
        _ if is_simd(index) => simd,
        "COPY" => match instruction.operands.get(1 - index.min(1)) {
            Some(Operand::Reg(other)) if let Reg::Physical(name) = &other.reg => {
                let is_simd = name.starts_with(['b', 'h', 's', 'd', 'q']) && name != "sp";
                Need::Prefers(if is_simd { Bank::Simd } else { Bank::General })
            }
            _ => Need::Joined,
        },
        _ if !instruction.opcode.starts_with("G_") => Need::Nothing,
        "G_PHI" | "G_FREEZE" | "G_IMPLICIT_DEF" | "G_CONSTANT_FOLD_BARRIER" => Need::Joined,
        "G_SELECT" if index != 1 => Need::Joined,
        "G_LOAD" | "G_STORE" if index == 0 && ty(0).is_some_and(is_plain_access) => Need::Nothing,
        "G_BITCAST" => Need::Prefers(Bank::Simd),
        "G_EXTRACT_VECTOR_ELT" | "G_INSERT_VECTOR_ELT" if index + 1 == instruction.operands.len() => general,
        "G_EXTRACT_VECTOR_ELT" | "G_INSERT_VECTOR_ELT" | "G_BUILD_VECTOR" | "G_MERGE_VALUES" | "G_UNMERGE_VALUES"
            if has_simd_operand && is_whole_lane() =>
        {
            Need::Nothing
        }
        "G_TRUNC" if has_simd_operand => simd,
        "G_SITOFP" | "G_UITOFP" | "G_FPTOSI" | "G_FPTOUI" | "G_FPTOSI_SAT" | "G_FPTOUI_SAT" => {
            match is_result == instruction.opcode.ends_with("TOFP") {
                true => simd,
                false if ty(0) == ty(1) => Need::Prefers(Bank::General),
                false => general,
            }
        }
        "G_FCMP" if is_result => general,
        name if name.starts_with("G_INTRINSIC_") || name.starts_with("G_F") && !NOT_FLOATS.contains(&name) => simd,
        _ => general,
    }
}

/// The virtual registers of an instruction, each with what is asked of it.
fn needs<'f>(function: &'f Function, instruction: &'f Instruction) -> impl Iterator<Item = (usize, VReg, Need)> + 'f {
    let registers = instruction.operands.iter().map(virtual_register).enumerate();
    registers.filter_map(|(index, register)| Some((index, register?, need(function, instruction, index))))
}

fn choose_banks(function: &Function) -> Vec<Bank> {
    let (mut webs, mut fixed) = (UnionFind::new(function.vregs.len()), vec![None; function.vregs.len()]);
    for instruction in function.instructions() {
        for (index, VReg(register), need) in needs(function, instruction) {
            match (need, defined_by(instruction).next()) {
                (Need::Joined, Some(result)) => _ = webs.union(result.0, register),
                (Need::Must(bank), _) if is_def(&instruction.operands[index]) => fixed[register as usize] = Some(bank),
                _ => {}
            }
        }
    }
    let mut votes_for_simd = vec![0i64; function.vregs.len()];
    for (_, VReg(register), need) in function.instructions().flat_map(|instruction| needs(function, instruction)) {
        if let Need::Must(bank) | Need::Prefers(bank) = need {
            votes_for_simd[webs.find(register) as usize] += if bank == Bank::Simd { 1 } else { -1 };
        }
    }
    let voted = |register| if votes_for_simd[webs.find(register) as usize] > 0 { Bank::Simd } else { Bank::General };
    let forced = |register| function.vreg(VReg(register)).ty.and_then(Bank::for_type);
    (0..).zip(fixed).map(|(register, fixed)| fixed.or(forced(register)).unwrap_or_else(|| voted(register))).collect()
}

fn assign_banks(function: &mut Function) -> bool {
    for (bank, info) in choose_banks(function).into_iter().zip(&mut function.vregs) {
        info.class.get_or_insert(bank.name().into());
    }
    repair(function, |function, user, index, register| {
        let needed = match need(function, user, index) {
            Need::Must(bank) => bank,
            Need::Joined if user.opcode != "COPY" => Bank::of(function, defined_by(user).next()?)?,
            _ => return None,
        };
        (Bank::of(function, register) != Some(needed)).then_some(needed.name())
    });
    true
}

pub(super) fn run(editor: &mut Editor) -> Result<(), Stop> {
    editor.rewrite_whole(ASSIGN, assign_banks).map(drop)
}

/// Opcodes and a template. `$0` is a size.
const SAMPLES: [(&str, &str); 4] = [
    ("G_ADD G_FADD", "%a:_($0) = G_LOAD %p:_(p0) :: (load ($0))\n%r:_($0) = OP %a, %a"),
    ("G_SITOFP G_FPTOUI", "%x:_($0) = G_FNEG %a:_($0)\n%y:_($0) = OP %x\n%r:_($0) = G_MUL %y, %x"),
    ("G_ADD G_FADD", "%x:_($0) = G_FABS %a:_($0)\n%y:_($0) = OP %a, %a\n%r:_($0) = G_SELECT %c:_(s32), %x, %y"),
    (
        "G_ADD G_FADD",
        "bb.0:\n%x:_($0) = G_FABS %a:_($0)
        bb.1:\n%y:_($0) = G_PHI %x, %bb.0, %z:_($0), %bb.1\n%z:_($0) = OP %y, %b:_($0)
        %c:_(s32) = G_ICMP intpred(ult), %z, %b\nG_BRCOND %c, %bb.1
        bb.2:\n%r:_($0) = G_FNEG %z",
    ),
];

pub(super) fn samples() -> Vec<Sample> {
    let bodies = SAMPLES.iter().flat_map(|(opcodes, template)| fill_in(template, opcodes, &["s32|s64"]));
    let target = Target::new("aarch64-linux-gnu", None, None);
    bodies.filter_map(|body| Some(Sample::new(target.as_ref()?, Pass::Regbank, "", &body))).collect()
}
