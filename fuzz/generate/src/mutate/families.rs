//! Opcodes that take and give the same types, and the flags that each may carry.

use mirtv_ir::Flags;

use super::Mutator;

pub(super) const BINARY: &str = "G_ADD G_SUB G_MUL G_AND G_OR G_XOR G_SDIV G_UDIV G_SREM G_UREM G_SMIN G_SMAX G_UMIN \
    G_UMAX G_UMULH G_SMULH G_UADDSAT G_SADDSAT G_USUBSAT G_SSUBSAT";
pub(super) const SHIFTS: &str = "G_SHL G_LSHR G_ASHR G_ROTL G_ROTR G_USHLSAT G_SSHLSAT";
pub(super) const COUNTS: &str = "G_CTLZ G_CTTZ G_CTPOP G_CTLZ_ZERO_UNDEF G_CTTZ_ZERO_UNDEF";
pub(super) const UNARY: &str = "G_ABS G_BITREVERSE";
pub(super) const EXTENSIONS: &str = "G_SEXT G_ZEXT G_ANYEXT";
const FLOAT_BINARY: &str = "G_FADD G_FSUB G_FMUL G_FDIV G_FMINNUM G_FMAXNUM G_FMINIMUM G_FMAXIMUM";
const FLOAT_UNARY: &str = "G_FNEG G_FABS G_FSQRT G_FCEIL G_FFLOOR G_FRINT G_FNEARBYINT G_INTRINSIC_TRUNC \
    G_INTRINSIC_ROUND G_INTRINSIC_ROUNDEVEN G_FCANONICALIZE";

const FAMILIES: &[&str] = &[
    BINARY,
    SHIFTS,
    COUNTS,
    UNARY,
    EXTENSIONS,
    FLOAT_BINARY,
    FLOAT_UNARY,
    "G_SDIVREM G_UDIVREM",
    "G_UADDO G_SADDO G_USUBO G_SSUBO G_UMULO G_SMULO",
    "G_UADDE G_SADDE G_USUBE G_SSUBE",
    "G_FSHL G_FSHR",
    "G_UBFX G_SBFX",
    "G_SCMP G_UCMP",
    "G_ABDS G_ABDU",
    "G_SEXTLOAD G_ZEXTLOAD",
    "G_FMA G_FMAD",
    "G_SITOFP G_UITOFP",
    "G_FPTOSI G_FPTOUI",
    "G_FPTOSI_SAT G_FPTOUI_SAT",
    "G_VECREDUCE_ADD G_VECREDUCE_MUL G_VECREDUCE_AND G_VECREDUCE_OR G_VECREDUCE_XOR G_VECREDUCE_SMAX \
     G_VECREDUCE_SMIN G_VECREDUCE_UMAX G_VECREDUCE_UMIN",
    "G_ATOMICRMW_ADD G_ATOMICRMW_SUB G_ATOMICRMW_AND G_ATOMICRMW_OR G_ATOMICRMW_XOR G_ATOMICRMW_MAX G_ATOMICRMW_MIN \
     G_ATOMICRMW_UMAX G_ATOMICRMW_UMIN",
];

fn has(family: &str, opcode: &str) -> bool {
    family.split(' ').any(|member| member == opcode)
}

fn flags_of(opcode: &str) -> Flags {
    match opcode {
        "G_ADD" | "G_SUB" | "G_MUL" | "G_SHL" | "G_TRUNC" => Flags::NUW | Flags::NSW,
        "G_SDIV" | "G_UDIV" | "G_LSHR" | "G_ASHR" => Flags::EXACT,
        "G_OR" => Flags::DISJOINT,
        "G_ZEXT" => Flags::NNEG,
        "G_ICMP" => Flags::SAMESIGN,
        "G_FCMP" => Flags::NNAN | Flags::NINF,
        _ if [FLOAT_BINARY, FLOAT_UNARY, "G_FMA G_FMAD"].iter().any(|family| has(family, opcode)) => {
            Flags::NNAN | Flags::NINF | Flags::NSZ | Flags::CONTRACT
        }
        _ => Flags::empty(),
    }
}

impl Mutator<'_, '_> {
    pub(super) fn member_of(&mut self, family: &'static str) -> Option<&'static str> {
        self.pick(&family.split(' ').collect::<Vec<_>>())
    }

    pub(super) fn change_opcode(&mut self) -> Option<()> {
        let old = self.instruction().opcode.clone();
        let family = FAMILIES.iter().find(|family| has(family, &old))?;
        let opcode = self.member_of(family).filter(|&opcode| opcode != old)?;
        let instruction = self.instruction_mut();
        instruction.opcode = opcode.into();
        instruction.flags &= flags_of(opcode);
        Some(())
    }

    pub(super) fn toggle_flag(&mut self) -> Option<()> {
        let flag = self.pick(&flags_of(&self.instruction().opcode).iter().collect::<Vec<_>>())?;
        self.instruction_mut().flags.toggle(flag);
        Some(())
    }
}
