//! The addresses of symbols and of stack objects, for the small code model.

use mirtv_ir::{Operand, Symbol, SymbolOperand};

use super::Family;
use super::emit::operands;
use crate::banks::aarch64::Bank;
use crate::edit::{Builder, Value};
use crate::legalize::Op;

pub(super) const FAMILY: Family = Family {
    rules: &[
        ("select-frame-index", "G_FRAME_INDEX", frame_index),
        ("select-thread-local", "G_GLOBAL_VALUE", thread_local),
        ("select-address", "G_GLOBAL_VALUE G_JUMP_TABLE G_CONSTANT_POOL", address),
    ],
    samples: &[
        ("G_FRAME_INDEX", "%r:gpr(p0) = OP %stack.0", &[]),
        ("G_GLOBAL_VALUE", "%r:gpr(p0) = OP $0", &["@near|@near + 4|@far|@weak|@ours|&routine"]),
    ],
};

/// The stack object whose address a value is. One can stand for a base register until the frame is laid out.
pub(super) fn stack_object(b: &mut Builder, address: Value) -> Option<Operand> {
    b.computed_by(address, "G_FRAME_INDEX")?;
    b.definition(address)?.0.operands.get(1).cloned()
}

fn frame_index(b: &mut Builder, op: &Op) -> Option<()> {
    b.give(op.value(0)?, "ADDXri", operands![op.instruction.operands.get(1)?.clone(), 0, 0])
}

fn symbol_of<'o>(op: &Op<'o>) -> Option<&'o SymbolOperand> {
    let Operand::Symbol(symbol) = op.instruction.operands.get(1)? else { return None };
    symbol.target_flags.is_empty().then_some(symbol)
}

fn flagged(symbol: &SymbolOperand, flags: &str) -> Operand {
    let mut symbol = symbol.clone();
    symbol.target_flags = flags.split(' ').map(|flag| format!("aarch64-{flag}").into()).collect();
    Operand::Symbol(symbol.into())
}

/// The program's own thread-local variables are at a fixed distance from the thread pointer, on ELF systems.
fn thread_local(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, symbol) = (op.value(0)?, symbol_of(op)?);
    let Symbol::Global(name) = &symbol.symbol else { return None };
    b.module.globals.get(name).filter(|global| global.thread_local && global.local && b.target.is_elf())?;
    let base = b.make((Bank::General, result.ty), "MOVbaseTLS", Vec::new());
    let high = b.make((Bank::General, result.ty), "ADDXri", operands![base, flagged(symbol, "hi12 tls"), 0]);
    b.give(result, "ADDXri", operands![high, flagged(symbol, "pageoff nc tls"), 0])
}

/// A page and an offset in it. What may be in another library, or null, is looked up in the linker's table.
fn address(b: &mut Builder, op: &Op) -> Option<()> {
    let (result, symbol) = (op.value(0)?, symbol_of(op)?);
    let (kind, is_near) = match &symbol.symbol {
        Symbol::Global(name) => {
            let global = b.module.globals.get(name).filter(|global| !global.thread_local)?;
            ("", global.local && !global.may_be_null)
        }
        Symbol::External(_) => ("", false),
        Symbol::JumpTable(_) => ("JT", true),
        Symbol::Constant(_) => ("CP", true),
        _ => return None,
    };
    match is_near {
        true => b.give(result, &format!("MOVaddr{kind}"), vec![flagged(symbol, "page"), flagged(symbol, "pageoff nc")]),
        false if symbol.offset == 0 && !b.target.is_windows() => {
            b.give(result, "LOADgot", vec![flagged(symbol, "got")])
        }
        false => None,
    }
}
