//! The keys of a function other than its body.

use std::fmt::{self, Display, Formatter};

use super::instruction::{block_reference, vreg_name};
use super::yaml::{pairs, scalar};
use super::{commas, name, show};
use crate::cursor::is_number;
use crate::llvm::ConstantReader;
use crate::{Constant, Function, JumpTable, Module, Name, PoolEntry, StackObject, Symbol, VReg, VRegInfo};

/// Returns how many virtual registers the table lists. It cannot list named ones, and listing any that come after the
/// first of those would change their order.
pub(super) fn header(f: &mut Formatter, function: &Function, module: &Module) -> Result<usize, fmt::Error> {
    writeln!(f, "name: {}", scalar(&function.name))?;
    let properties = [
        ("legalized", function.legalized),
        ("regBankSelected", function.reg_bank_selected),
        ("selected", function.selected),
        ("failedISel", function.failed_isel),
        ("tracksRegLiveness", function.tracks_reg_liveness),
    ];
    properties.iter().filter(|property| property.1).try_for_each(|(key, _)| writeln!(f, "{key}: true"))?;
    f.write_str(&function.other_keys.0)?;
    let listed = function.vregs.iter().take_while(|vreg| is_number(&vreg.name)).count();
    table(f, "registers:", function.vregs[..listed].iter().map(register))?;
    table(f, "liveins:", function.live_ins.iter().map(|(register, vreg)| live_in(function, register, *vreg)))?;
    table(f, "frameInfo:", pairs(&function.frame))?;
    table(f, "fixedStack:", function.stack.iter().filter(|object| object.fixed).map(stack_object))?;
    table(f, "stack:", function.stack.iter().filter(|object| !object.fixed).map(stack_object))?;
    table(f, "constants:", function.constants.iter().map(|entry| pool_entry(entry, module)))?;
    table(f, "machineFunctionInfo:", pairs(&function.info))?;
    let kind = scalar(function.jump_table_kind.as_deref().unwrap_or("block-address"));
    let heading = format!("jumpTable:\n  kind: {kind}\n  entries:");
    table(f, &heading, function.jump_tables.iter().map(|table| jump_table(function, table)))?;
    Ok(listed)
}

/// Prints nothing if there are no rows.
fn table(f: &mut Formatter, heading: &str, rows: impl IntoIterator<Item = impl Display>) -> fmt::Result {
    let mut rows = rows.into_iter().peekable();
    if rows.peek().is_some() {
        writeln!(f, "{heading}")?;
    }
    rows.try_for_each(|row| writeln!(f, "  {row}"))
}

fn end_row(f: &mut Formatter, other_keys: &[(Name, Name)]) -> fmt::Result {
    pairs(other_keys.iter().map(|(key, value)| (key, value))).iter().try_for_each(|pair| write!(f, ", {pair}"))?;
    f.write_str(" }")
}

fn register(vreg: &VRegInfo) -> impl Display {
    show(move |f| {
        write!(f, "- {{ id: {}, class: {}", vreg.name, scalar(vreg.class.as_deref().unwrap_or("_")))?;
        end_row(f, &vreg.other_keys.0)
    })
}

fn live_in(function: &Function, register: &Name, vreg: Option<VReg>) -> impl Display {
    show(move |f| match vreg {
        Some(vreg) => write!(f, "- {{ reg: '${register}', virtual-reg: '{}' }}", vreg_name(function, vreg)),
        None => write!(f, "- {{ reg: '${register}' }}"),
    })
}

fn stack_object(object: &StackObject) -> impl Display {
    show(move |f| {
        write!(f, "- {{ id: {}", object.number)?;
        object.name.iter().try_for_each(|name| write!(f, ", name: {}", scalar(name)))?;
        if object.variable_sized {
            f.write_str(", type: variable-sized")?;
        } else {
            write!(f, "{}, size: {}", if object.spill_slot { ", type: spill-slot" } else { "" }, object.size)?;
        }
        write!(f, ", offset: {}, alignment: {}", object.offset, object.alignment)?;
        object.stack_id.iter().try_for_each(|id| write!(f, ", stack-id: {}", scalar(id)))?;
        if object.immutable {
            f.write_str(", isImmutable: true")?;
        }
        end_row(f, &object.other_keys.0)
    })
}

fn pool_entry(entry: &PoolEntry, module: &Module) -> String {
    let is_as_written = || ConstantReader::new(module).typed(&entry.text.0).0 == entry.value;
    let text = match &entry.value {
        Some(value) if !is_as_written() => packed_structure(value, module),
        _ => entry.text.0.to_string(),
    };
    let specific = if entry.target_specific { ", isTargetSpecific: true" } else { "" };
    format!("- {{ id: {}, value: {}, alignment: {}{specific} }}", entry.number, scalar(&text), entry.alignment)
}

/// LLVM IR for a constant of which only the bytes are known.
fn packed_structure(constant: &Constant, module: &Module) -> String {
    let (mut types, mut values, mut at) = (Vec::new(), Vec::new(), 0);
    while let Some(byte) = constant.bytes.get(at) {
        let (ty, value, length) = match constant.addresses.iter().find(|address| address.0 == at as u64) {
            Some((_, symbol, offset)) => {
                let (space, base) = match symbol {
                    Symbol::BlockAddress { function, block } => {
                        (0, format!("blockaddress(@{}, %{})", name(function), name(block)))
                    }
                    Symbol::Global(global) => {
                        (module.globals.get(global).map_or(0, |it| it.address_space), format!("@{}", name(global)))
                    }
                    _ => (0, "poison".into()),
                };
                let ty = format!("ptr addrspace({space})");
                let value = format!("getelementptr (i8, {ty} {base}, i64 {offset})");
                (ty, value, module.data_layout.pointer_size(space).div_ceil(8) as usize)
            }
            None => ("i8".into(), byte.map_or("undef".into(), |byte| (byte as i8).to_string()), 1),
        };
        values.push(format!("{ty} {value}"));
        types.push(ty);
        at += length;
    }
    format!("<{{ {} }}> <{{ {} }}>", commas(&types), commas(&values))
}

fn jump_table(function: &Function, table: &JumpTable) -> String {
    let blocks = table.blocks.iter().map(|&block| format!("'{}'", block_reference(function, block)));
    format!("  - {{ id: {}, blocks: [ {} ] }}", table.number, commas(blocks))
}
