//! Branches of the wave and of its lanes, calls and returns.

use mirtv_generic::lanes::{conditions, first_input, lane_count, require};
use mirtv_ir::{Operand, Reg, RegFlags};
use mirtv_machine::{END_OF_WAVE, Lane, Result, Step, Table, Value, unsupported};

use super::canonical::{IF_WITHOUT_BRANCH, LOOP_WITHOUT_BRANCH};
use crate::NO_EMULATOR;
use crate::registers::{EXEC, SCC, VCC};

/// Where a callee finds its return address.
const LINK: &str = "sgpr30_sgpr31";

pub(super) fn add_opcodes(table: &mut Table) {
    add_branches(table);
    add_divergence(table);
    for name in ["G_SI_CALL", "SI_CALL"] {
        table.add(name, NO_EMULATOR, |cx| match &cx.reg(0)?.reg {
            Reg::Physical(link) if link == LINK => call(cx, 1, false),
            _ => cx.unencodable("a call leaves its return address where no callee looks for it"),
        });
    }
    table.add("SI_CALL_ISEL", NO_EMULATOR, |cx| call(cx, 0, false));
    for name in ["SI_TCRETURN", "SI_TCRETURN_GFX"] {
        table.add(name, NO_EMULATOR, |cx| call(cx, 0, true));
    }
    for name in ["SI_RETURN", "SI_RETURN_TO_EPILOG", "S_SETPC_B64", "S_SETPC_B64_return"] {
        table.add(name, NO_EMULATOR, |cx| {
            // Every return sees the link register, which the caller keeps, so it need not be said to hold anything.
            let through = cx.reg(0).ok().filter(|_| name.starts_with("S_SETPC"));
            let is_usual = through.is_none_or(|it| match &it.reg {
                Reg::Physical(name) => name == LINK,
                _ => !it.flags.contains(RegFlags::UNDEF),
            });
            match through.filter(|_| !is_usual) {
                None => cx.ret_with_operands("a return"),
                Some(it) if it.flags.contains(RegFlags::UNDEF) => unsupported("a jump to an undefined address"),
                Some(_) => cx.ret_with_operands("a jump out of the function"),
            }
        });
    }
    table.add("S_ENDPGM", NO_EMULATOR, |cx| {
        cx.ignore_operands_from(0);
        cx.ret_with_operands(END_OF_WAVE)
    });
    table.add("S_SETVSKIP", NO_EMULATOR, |_| unsupported("a mode in which vector instructions are skipped"));
    table.add("S_NOP", NO_EMULATOR, |cx| {
        cx.ignore_operands_from(0);
        cx.sink()
    });
}

fn add_branches(table: &mut Table) {
    table.add("S_BRANCH", NO_EMULATOR, |cx| cx.jump(cx.target_block(0)?));
    type Test = for<'a> fn(&mut Step<'_, 'a>) -> Lane<'a>;
    let tests: [(&str, &str, Test); 3] = [
        ("SCC1", "SCC0", |cx| cx.unit_value(SCC).as_lane()),
        ("VCCNZ", "VCCZ", |cx| cx.unit_value(VCC).extract(0, cx.wave_size()).as_lane().map(|vcc| vcc.nonzero())),
        ("EXECNZ", "EXECZ", any_active),
    ];
    for (if_set, if_clear, test) in tests {
        for (suffix, negated) in [(if_set, false), (if_clear, true)] {
            table.add(format!("S_CBRANCH_{suffix}"), NO_EMULATOR, move |cx| {
                let condition = test(cx).map(|set| if negated { !set } else { set });
                // A test may put the implicit operand first.
                let place = cx.instruction.operands.iter().position(|operand| matches!(operand, Operand::Block(_)));
                cx.branch_on(condition, cx.target_block(place.unwrap_or(0))?)
            });
        }
    }
    table.add("SI_WATERFALL_LOOP", NO_EMULATOR, |cx| {
        let condition = any_active(cx);
        cx.branch_on(condition, cx.target_block(0)?)
    });
    // Divergent branches have been made into pseudos by now, so a plain one promises that its lanes agree.
    table.wrap("G_BRCOND", |cx, _| {
        require(cx, lane_count(cx, 0)? == 1)?;
        let own = conditions(cx, 0)?[0];
        let any = own.map(|own| cx.in_any_lane(own));
        cx.undefined_if(own.bits.differs(any.bits), "a plain branch on which lanes disagree")?;
        cx.branch_on(any, cx.target_block(1)?)
    });
}

fn any_active<'a>(cx: &mut Step<'_, 'a>) -> Lane<'a> {
    cx.exec().nonzero().into()
}

fn add_divergence(table: &mut Table) {
    table.add("SI_IF", NO_EMULATOR, |cx| {
        let skips = cx.mask_lane(1)?.map(|goes| !goes);
        let waiting = cx.ballot_of(skips);
        cx.define_whole_mask(0, waiting)?;
        cx.branch_on(skips, cx.target_block(2)?)
    });
    for name in ["SI_IF_BREAK", "llvm.amdgcn.if.break"] {
        table.add(name, NO_EMULATOR, |cx| {
            let (leaves, left) = (cx.mask_lane(first_input(cx))?, cx.mask(first_input(cx) + 1)?);
            let leaving = cx.ballot_of(leaves);
            let both = Value { bits: left.bits | leaving.bits, poison: left.poison | leaving.poison };
            let both = cx.combine_masks(|a, b| a | b, [left, leaving]).unwrap_or(both);
            cx.define_whole_mask(0, both)
        });
    }
    table.add("SI_LOOP", NO_EMULATOR, |cx| {
        let stays = cx.mask_lane(0)?.map(|leaves| !leaves);
        cx.branch_on(stays, cx.target_block(1)?)
    });
    for (name, keeps_mask) in [(IF_WITHOUT_BRANCH, true), (LOOP_WITHOUT_BRANCH, false)] {
        table.add(name, NO_EMULATOR, move |cx| {
            let own = cx.mask_lane(cx.instruction.defs)?;
            let [staying, waiting] =
                [keeps_mask, !keeps_mask].map(|is_set| cx.ballot_of(own.map(|bit| if is_set { bit } else { !bit })));
            keeps_mask.then(|| cx.define_whole_mask(0, waiting)).transpose()?;
            let whole = cx.unit_value(EXEC);
            cx.define_unit_value(EXEC, whole.insert(0, staying))
        });
    }
    table.add("SI_END_CF", NO_EMULATOR, |cx| {
        let waiting = cx.mask(0)?;
        cx.rejoin(waiting)
    });
    for name in ["if", "else", "loop"] {
        table.add(format!("llvm.amdgcn.{name}"), NO_EMULATOR, |_| {
            unsupported("a control-flow intrinsic without its branch")
        });
    }
}

/// The operand after the address only names the callee, for the register allocator.
fn call(cx: &mut Step, address: usize, tail: bool) -> Result<()> {
    if !matches!(cx.operand(address)?, Operand::Reg(_)) {
        return unsupported("a call with no address");
    }
    let callee = cx.value(address)?.as_lane();
    if tail {
        cx.move_arguments(cx.imm(address + 2).unwrap_or(0))?;
    }
    cx.ignore_operands_from(0);
    cx.call_address(callee, tail)
}
