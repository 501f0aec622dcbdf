//! Branches, calls and returns.

use mirtv_arm_family::nzcv;
use mirtv_ir::Reg;
use mirtv_machine::{Check, Result, Step, Table, unsupported};

use crate::form::Rows;
use crate::registers::LR;
use crate::thread_local::{call_descriptor, is_descriptor_call};
use crate::{SIZES, conditional};

const LEAVES: &str = "it leaves the code under test";

pub(super) fn add_opcodes(table: &mut Table) {
    table.row("B", "label", |cx| cx.jump(cx.target_block(0)?));
    table.row("Bcc", "0..16 label", |cx| {
        let holds = conditional::holds(cx, 0)?;
        cx.branch_if(holds, cx.target_block(1)?)
    });
    for (size, r, width) in SIZES {
        for (ending, second) in [("rr", r.to_string()), ("ri", "0..64".into())] {
            let why = "QEMU has no compare-and-branch";
            table.unrun_row(format!("CB{size}P{ending}"), format!("0..14 {r} {second} label"), why, move |cx| {
                check_comparison(cx, ending == "ri")?;
                let second = if ending == "rr" { cx.bits(2)? } else { cx.terms.int(width, cx.imm(2)?) };
                let holds = nzcv::satisfy(cx.bits(1)?.flags_of_subtracting(second), cx.imm_below(0, 14)?);
                cx.branch_if(holds, cx.target_block(3)?)
            });
        }
        for (name, if_zero) in [("Z", true), ("NZ", false)] {
            table.row(format!("CB{name}{size}"), format!("{r} label"), move |cx| {
                let zero = cx.bits(0)?.equals_zero();
                cx.branch_if(if if_zero { zero } else { !zero }, cx.target_block(1)?)
            });
            // The opcode supplies the top bit of the bit's number.
            table.row(format!("TB{name}{size}"), format!("{r} {}..{width} label", width - 32), move |cx| {
                let set = cx.bits(0)?.bit(cx.imm(1)? as u32);
                cx.branch_if(if if_zero { !set } else { set }, cx.target_block(2)?)
            });
        }
    }
    table.unrun_row("BR", "x", LEAVES, |cx| {
        let address = cx.value(0)?.as_lane();
        cx.jump_to_address(address)
    });
    table.unrun_row("BL", "symbol", LEAVES, |cx| cx.branch_with_link(0, "lr"));
    for name in ["BLR", "BLRNoIP"] {
        table.unrun_row(name, "x", LEAVES, |cx| {
            if is_descriptor_call(cx) { call_descriptor(cx) } else { cx.branch_with_link(0, "lr") }
        });
    }
    table.add("BLR_BTI", Check::Untestable(LEAVES), |cx| cx.call(0, 64, false));
    table.unrun_row("TCRETURNdi", "symbol any", LEAVES, tail_call);
    for registers in ["", "ALL", "BTI", "x16x17", "x17", "notx16"] {
        table.unrun_row(format!("TCRETURNri{registers}"), "x any", LEAVES, tail_call);
    }
    table.unrun_row("RET", "x", LEAVES, |cx| {
        if !cx.program.allocated && cx.reg(0)?.reg != Reg::Physical("lr".into()) {
            return unsupported("a return to a computed address before register allocation");
        }
        let address = cx.value(0)?.as_lane();
        cx.ret(Some(address))
    });
    table.unrun_row("RET_ReallyLR", "", LEAVES, |cx| {
        // Until registers are allocated, nothing keeps the return address in its register.
        let address = cx.program.allocated.then(|| cx.read_unit(LR));
        cx.ret(address.map(|address| cx.pointer(address)))
    });
}

/// A compare-and-branch tests no single flag but Z. With an immediate it has only strict orders, so for the others the
/// immediate is moved by one, and must still fit in six bits.
fn check_comparison(cx: &Step, has_immediate: bool) -> Result<()> {
    const MI: i64 = 4;
    const VC: i64 = 7;
    const HS: i64 = 2;
    const GE: i64 = 10;
    const LS: i64 = 9;
    const LE: i64 = 13;
    match (cx.imm(0)?, has_immediate.then(|| cx.imm(2)).transpose()?) {
        (MI..=VC, _) => cx.unencodable("a compare-and-branch has a condition that cannot be encoded"),
        (HS | GE, Some(0)) | (LS | LE, Some(63)) => {
            cx.unencodable("a compare-and-branch has an immediate that cannot be encoded")
        }
        _ => Ok(()),
    }
}

fn tail_call(cx: &mut Step) -> Result<()> {
    cx.move_arguments(cx.imm(1)?)?;
    cx.call(0, 64, true)
}
