//! Where each target passes values, and how it calls and returns.

use crate::Target;
use crate::program::{Kind, Type};

/// The types that every compiler for the target passes in the same way.
pub(crate) fn passes_directly(target: Target, ty: Type) -> bool {
    match (ty.lanes, target) {
        (1, _) => ty.bits == 32 || ty.bits == 64,
        (_, Target::AArch64) => [64, 128].contains(&ty.width()) && ty.fills_bytes() && !ty.is_pointer(),
        _ => false,
    }
}

/// Gives out the registers for one list of arguments or results.
pub(crate) struct Registers {
    target: Target,
    /// A bit for each register of the integer or per-lane bank, and for each of the float or scalar bank.
    taken: [u32; 2],
}

impl Registers {
    pub fn new(target: Target) -> Self {
        Registers { target, taken: [0; 2] }
    }

    /// One register for the whole value or one for each of its words, or `None` if it would go on the stack.
    pub fn take(&mut self, ty: Type, uniform: bool) -> Option<Vec<String>> {
        let (words, is_float) = (ty.width() / 32, ty.kind == Kind::Float || ty.lanes > 1);
        let each_word = |name: &str, first: u32| (first..first + words).map(|at| format!("${name}{at}")).collect();
        let sized = |names: [&str; 3], number: u32| vec![format!("${}{number}", names[words.ilog2() as usize])];
        Some(match self.target {
            Target::AArch64 if is_float => sized(["s", "d", "q"], self.first_free(1, 1, 1, 8)?),
            Target::AArch64 => sized(["w", "x", "x"], self.first_free(0, 1, 1, 8)?),
            Target::Arm | Target::Thumb2 if is_float => {
                sized(["s", "d", "q"], self.first_free(1, words, words, 16)? / words)
            }
            Target::Arm | Target::Thumb2 => {
                let first = self.first_free(0, words, words, 4)?;
                // Unlike a float register, a core register that alignment has skipped is not used later.
                self.taken[0] |= (1 << first) - 1;
                each_word("r", first)
            }
            _ if uniform => each_word("sgpr", 4 + self.first_free(1, words, 1, 16)?),
            _ => each_word("vgpr", self.first_free(0, words, 1, 16)?),
        })
    }

    fn first_free(&mut self, bank: usize, count: u32, align: u32, limit: u32) -> Option<u32> {
        let mask = (1 << count) - 1;
        let first = (0..=limit - count).step_by(align as usize).find(|at| self.taken[bank] & mask << at == 0)?;
        self.taken[bank] |= mask << first;
        Some(first)
    }
}

/// As MIR writes them. In `call`, `CALLEE` stands for the symbol and `ADDRESS` for a register that holds it.
pub(crate) struct Sequences {
    pub before_call: &'static str,
    pub call: &'static str,
    pub after_call: &'static str,
    pub ret: &'static str,
}

pub(crate) fn sequences(target: Target) -> Sequences {
    let arm = Sequences {
        before_call: "ADJCALLSTACKDOWN 0, 0, 14, $noreg, implicit-def $sp, implicit $sp",
        call: "BL CALLEE, csr_aapcs, implicit-def $lr, implicit $sp",
        after_call: "ADJCALLSTACKUP 0, -1, 14, $noreg, implicit-def $sp, implicit $sp",
        ret: "BX_RET 14, $noreg,",
    };
    match target {
        Target::AArch64 => Sequences {
            before_call: "ADJCALLSTACKDOWN 0, 0, implicit-def $sp, implicit $sp",
            call: "BL CALLEE, csr_aarch64_aapcs, implicit-def $lr, implicit $sp",
            after_call: "ADJCALLSTACKUP 0, 0, implicit-def $sp, implicit $sp",
            ret: "RET_ReallyLR",
        },
        Target::Arm => arm,
        Target::Thumb2 => Sequences {
            call: "tBL 14, $noreg, CALLEE, csr_aapcs, implicit-def $lr, implicit $sp",
            ret: "tBX_RET 14, $noreg,",
            ..arm
        },
        Target::AmdgpuWave64 | Target::AmdgpuWave32 => Sequences {
            before_call: "ADJCALLSTACKUP 0, 0, implicit-def $scc",
            call: "$sgpr30_sgpr31 = G_SI_CALL ADDRESS, CALLEE, csr_amdgpu_si_gfx",
            after_call: "ADJCALLSTACKDOWN 0, 0, implicit-def $scc",
            ret: "SI_RETURN",
        },
    }
}

/// A function that generated code may call.
pub(crate) struct Callee {
    pub name: &'static str,
    pub result: Option<Type>,
    pub parameters: Vec<Type>,
}

pub(crate) fn callees(target: Target) -> [Callee; 5] {
    let callee = |name, result, parameters: &[Type]| Callee { name, result, parameters: parameters.into() };
    [
        callee("mix_words", Some(Type::WORD), &[Type::WORD; 3]),
        callee("mix_longs", Some(Type::LONG), &[Type::LONG; 2]),
        callee("mix_floats", Some(Type::float(64)), &[Type::float(32), Type::float(64)]),
        callee("mix_many", Some(Type::WORD), &[Type::WORD; 10]),
        callee("stir", None, &[target.pointer()]),
    ]
}
