//! The rules that are one target's own, and those for intrinsics.

use mirtv_ir::{Function, Operand, RegFlags, Type};

use crate::edit::{Builder, Extension, defined_by, instruction, physical, used_by, virtual_register};
use crate::legalize::action::Kind::Custom;
use crate::legalize::rule::{Family, Op, name_of, rule, samples};
use crate::target::Architecture::Amdgpu;
use crate::types::{S16, S32, Shape};

pub(super) const DIVERGENT_BRANCHES: &str = "amdgpu-divergent-branches";

pub(super) const FAMILY: Family = Family {
    rules: &[
        rule("thread-local-address", Custom, "llvm.threadlocal.address", thread_local_address),
        rule("amdgpu-global-address", Custom, "G_GLOBAL_VALUE", global_address),
        rule("amdgpu-compare-and-swap", Custom, "G_ATOMIC_CMPXCHG", compare_and_swap),
        rule("amdgpu-split-float", Custom, "G_FFREXP", split_float),
    ],
    samples: &[
        samples("G_INTRINSIC", "%r:_(p0) = OP intrinsic(@llvm.threadlocal.address), %a:_(p0)", &[]),
        samples("G_GLOBAL_VALUE", "%r:_($0) = OP &table", &["p0|p1|p4"]).on(&[Amdgpu]),
        samples(
            "G_ATOMIC_CMPXCHG",
            "%r:_($0) = OP %p:_(p$1), %a:_($0), %b:_($0) :: (load store seq_cst seq_cst ($0), addrspace $1)",
            &["s32|s64", "0|1"],
        )
        .on(&[Amdgpu]),
        samples("G_FFREXP", "%r:_($0), %e:_(s32) = OP %a:_($0)", &["s16|s32|s64"]).on(&[Amdgpu]),
        samples(
            "G_BRCOND",
            "bb.0:
            %go:_(s1), %mask:_(s64) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.if), %c:_(s1)
            %true:_(s1) = G_CONSTANT i1 true
            %skip:_(s1) = G_XOR %go, %true
            OP $0
            bb.1:
            %b:_(s32) = G_ADD %a:_(s32), %a
            bb.2:
            %r:_(s32) = G_PHI %a, %bb.0, %b, %bb.1
            G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %mask",
            &["%skip, %bb.2|%skip, %bb.2\nG_BR %bb.1"],
        )
        .on(&[Amdgpu]),
    ],
};

/// The address is already that of this thread's copy.
fn thread_local_address(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, address] = op.registers()?;
    b.define(result, address)
}

fn global_address(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, Operand::Symbol(symbol)) = (op.value(0)?, op.instruction.operands.get(1)?) else { return None };
    let half = |name: &str| {
        let mut half = symbol.clone();
        half.target_flags = vec![format!("amdgpu-rel32-{name}").into()];
        Operand::Symbol(half)
    };
    let address = b.register(result.ty);
    b.set_class(address, "sreg_64");
    let scc = physical("scc", RegFlags::DEF | RegFlags::IMPLICIT);
    b.emit("SI_PC_ADD_REL_OFFSET", [address.result(), half("lo"), half("hi"), scc]);
    b.emit("COPY", [result.result(), address.into()]);
    Some(())
}

/// The instruction takes the new value and the expected one as a pair.
fn compare_and_swap(b: &mut Builder, op: &Op) -> Option<()> {
    let [result, address, expected, new] =
        op.registers::<4>().filter(|[result, ..]| [32, 64].contains(&result.bits()))?;
    let pair = b.merge(Some(result.ty).filter(|ty| !ty.is_vector())?.with_lanes(2), &[new, expected]);
    b.emit("G_AMDGPU_ATOMIC_CMPXCHG", [result.result(), address.into(), pair.into()])
        .memory
        .clone_from(&op.instruction.memory);
    Some(())
}

/// There is an instruction for the fraction and one for the exponent.
fn split_float(b: &mut Builder, op: &Op) -> Option<()> {
    let [fraction, exponent, x] = op.registers()?;
    let mut part = |name: &str, ty: Type| {
        b.op("G_INTRINSIC", ty, [Operand::Intrinsic(format!("llvm.amdgcn.frexp.{name}").into()), x.into()])
    };
    let (mantissa, power) = (part("mant", x.ty), part("exp", if x.ty == S16 { S16 } else { S32 }));
    let power = b.resize(power, exponent.bits(), Extension::Sign);
    b.define(exponent, power)?;
    b.define(fraction, mantissa)
}

/// Makes one pseudo of the intrinsic and the branch on its result that end a block.
fn fuse_branch(function: &mut Function, block: usize) -> Option<()> {
    let instructions = &function.blocks[block].instructions;
    let pseudo = |name: &str| {
        Some(format!(
            "SI_{}",
            ["if", "else", "loop"]
                .into_iter()
                .find(|own| name.strip_prefix("llvm.amdgcn.") == Some(own))?
                .to_uppercase()
        ))
    };
    let (at, opcode) = instructions.iter().enumerate().find_map(|(at, found)| Some((at, pseudo(name_of(found))?)))?;
    let only_user = |register| {
        let is_alone = function.instructions().flat_map(used_by).filter(|&used| used == register).count() == 1;
        instructions.iter().position(|found| is_alone && used_by(found).any(|used| used == register))
    };
    let user = only_user(defined_by(&instructions[at]).next()?)?;
    let negates = instructions[user].opcode == "G_XOR";
    let branch = if negates { only_user(defined_by(&instructions[user]).next()?)? } else { user };
    let ("G_BRCOND", [_, taken]) = (instructions[branch].opcode.as_str(), &instructions[branch].operands[..]) else {
        return None;
    };
    let next = Operand::Block(mirtv_ir::BlockId(block as u32 + 1));
    let mut ways =
        [taken.clone(), instructions.get(branch + 1).map_or(Some(&next), |jump| jump.operands.first())?.clone()];
    ways.rotate_left(negates.into());
    let [stay, leave] = ways;
    let intrinsic = &instructions[at];
    let operands = intrinsic.operands.iter().skip(1).filter(|operand| virtual_register(operand).is_some()).cloned();
    let (sets, reads) = (RegFlags::DEF | RegFlags::IMPLICIT, RegFlags::IMPLICIT);
    let mut fused = instruction(
        &opcode,
        operands.chain([leave, physical("exec", sets), physical("scc", sets), physical("exec", reads)]),
    );
    fused.line = intrinsic.line;
    let masks: Vec<_> = fused.operands.iter().filter_map(virtual_register).collect();
    let size = function.vreg(*masks.first()?).ty?.bits();
    for mask in masks {
        function.vregs[mask.0 as usize].class =
            Some(if size == 32 { "sreg_32_xm0_xexec" } else { "sreg_64_xexec" }.into());
    }
    let instructions = &mut function.blocks[block].instructions;
    instructions.splice(branch.., [fused, instruction("G_BR", [stay])]);
    instructions.drain(user..user + usize::from(negates));
    instructions.remove(at);
    Some(())
}

/// Gives whether there were any.
pub(super) fn fuse_divergent_branches(function: &mut Function) -> bool {
    (0..function.blocks.len()).filter_map(|block| fuse_branch(function, block)).count() > 0
}
