//! What a function is given on entry beside its own arguments. `argumentInfo` says which registers hold it.

use mirtv_machine::{Program, Result, Step, Table, unsupported};
use mirtv_term::Term;

use crate::chip::Chip;
use crate::registers::is_scalar;
use crate::{NO_EMULATOR, header};

/// Each intrinsic, its key in `argumentInfo`, and its width.
const PRELOADED: [(&str, &str, u32); 6] = [
    ("dispatch.ptr", "dispatchPtr", 64),
    ("dispatch.id", "dispatchID", 64),
    ("queue.ptr", "queuePtr", 64),
    ("kernarg.segment.ptr", "kernargSegmentPtr", 64),
    ("implicit.buffer.ptr", "implicitBufferPtr", 64),
    ("lds.kernel.id", "LDSKernelId", 32),
];

const AXES: [char; 3] = ['X', 'Y', 'Z'];

const LARGEST_WORK_GROUP: u32 = 1024;

pub(super) fn add_opcodes(table: &mut Table) {
    for (name, key, width) in PRELOADED {
        add(table, &format!("amdgcn.{name}"), move |cx| preloaded(cx, key, width));
    }
    for (place, axis) in AXES.into_iter().enumerate() {
        let letter = axis.to_ascii_lowercase();
        add(table, &format!("amdgcn.workitem.id.{letter}"), move |cx| work_item(cx, place));
        add(table, &format!("amdgcn.workgroup.id.{letter}"), move |cx| work_group(cx, axis));
    }
    add(table, "amdgcn.implicitarg.ptr", implicit_arguments);
    add(table, "amdgcn.groupstaticsize", |cx| Ok(Some(group_size(cx))));
    add(table, "returnaddress", return_address);
}

/// An intrinsic has no model where `value` does not know it.
fn add(
    table: &mut Table,
    name: &str,
    value: impl for<'s, 'a> Fn(&mut Step<'s, 'a>) -> Result<Option<Term<'a>>> + Send + Sync + 'static,
) {
    table.add(format!("llvm.{name}"), NO_EMULATOR, move |cx| match value(cx)? {
        Some(value) => cx.define_value(0, value),
        None => cx.opaque(),
    });
}

/// An entry of `machineFunctionInfo`.
pub(super) fn info<'a>(cx: &Step<'_, 'a>, key: &str) -> Option<&'a str> {
    cx.program.function.info.get(key).map(|text| text.as_str())
}

pub(super) fn number(cx: &Step, key: &str) -> Option<u32> {
    header::number(cx.program.function, key)
}

fn is_entry(cx: &Step) -> bool {
    info(cx, "isEntryFunction") == Some("true")
}

/// What a register held on entry, although the function may never name it.
fn on_entry<'a>(cx: &mut Step<'_, 'a>, name: &str) -> Result<Term<'a>> {
    let register = cx.program.register(name)?;
    let value = cx.entry_value(register);
    if register.units().all(is_scalar) {
        value.pieces().for_each(|word| cx.declare_uniform(word));
    }
    Ok(value)
}

/// The input that `argumentInfo` lists under `key`, if it is in a register of `width` bits.
pub(super) fn preloaded<'a>(cx: &mut Step<'_, 'a>, key: &str, width: u32) -> Result<Option<Term<'a>>> {
    let Some(name) = info(cx, &format!("argumentInfo.{key}.reg")) else { return Ok(None) };
    let whole = on_entry(cx, name.trim_start_matches('$'))?;
    Ok((whole.width() == width).then(|| match number(cx, &format!("argumentInfo.{key}.mask")) {
        Some(mask) => (whole & whole.like(mask)).lshr_by(mask.trailing_zeros()),
        None => whole,
    }))
}

/// A work-item's place in its group is below the group's size.
pub fn work_item<'a>(cx: &mut Step<'_, 'a>, axis: usize) -> Result<Option<Term<'a>>> {
    let required = header::metadata(cx.program, "reqd_work_group_size").and_then(|sizes| sizes.get(axis).copied());
    let size = required.filter(|size| (1..=LARGEST_WORK_GROUP).contains(size)).unwrap_or_else(|| largest_group(cx));
    let Some(place) = preloaded(cx, &format!("workItemID{}", AXES[axis]), 32)? else {
        return Ok((size == 1).then(|| cx.terms.zero(32)));
    };
    cx.given(place.ult(place.like(size)), "a work-item beyond its group")?;
    // SelectionDAG counts on the bound in each address that it makes of this, and leaves no assertion of it.
    let bits = if cx.program.is_translation { size.next_power_of_two().ilog2() } else { 32 };
    Ok(Some(if bits == 0 { place.like(0) } else { place.trunc(bits).zext(32) }))
}

/// From gfx12 the hardware puts a group's place in two of the trap handler's registers. `Y` shares one with `Z`, if
/// the kernel has asked for that.
fn work_group<'a>(cx: &mut Step<'_, 'a>, axis: char) -> Result<Option<Term<'a>>> {
    let chip = Chip::of(cx.program);
    if chip.name.starts_with("gfx125") {
        return Ok(None);
    } else if chip.generation < 12 && !chip.has_feature("architected-sgprs") {
        return preloaded(cx, &format!("workGroupID{axis}"), 32);
    }
    let is_shared = !is_entry(cx) || !header::drops_group(cx.program, cx.program.function, 'Z');
    let whole = on_entry(cx, if axis == 'X' { "ttmp9" } else { "ttmp7" })?;
    Ok(Some(match axis {
        'Y' if is_shared => whole.trunc(16).zext(32),
        'Z' => whole.lshr_by(16),
        _ => whole,
    }))
}

/// The most work-items that a group may have.
pub(super) fn largest_group(cx: &Step) -> u32 {
    let stated = cx.program.attribute("amdgpu-flat-work-group-size").and_then(|range| range.split_once(','));
    stated
        .and_then(|(_, most)| most.trim().parse().ok())
        .filter(|most| (1..=LARGEST_WORK_GROUP).contains(most))
        .unwrap_or(LARGEST_WORK_GROUP)
}

pub fn system<'a>(program: &Program<'a>) -> &'a str {
    program.triple.split('-').nth(2).unwrap_or_default()
}

/// With no runtime named, nine words come before a kernel's own arguments.
pub fn first_kernel_argument(program: &Program) -> u64 {
    if ["amdhsa", "amdpal", "mesa3d"].contains(&system(program)) { 0 } else { 36 }
}

/// Where a kernel's implicit arguments begin.
pub(super) fn after_kernel_arguments<'a>(cx: &mut Step<'_, 'a>) -> Result<Option<Term<'a>>> {
    let (first, alignment) = (first_kernel_argument(cx.program), if system(cx.program) == "amdhsa" { 8 } else { 4 });
    let size = u64::from(number(cx, "explicitKernArgSize").unwrap_or(0)).next_multiple_of(alignment);
    Ok(preloaded(cx, "kernargSegmentPtr", 64)?.map(|arguments| arguments.plus(first + size)))
}

pub(super) fn implicit_arguments<'a>(cx: &mut Step<'_, 'a>) -> Result<Option<Term<'a>>> {
    if is_entry(cx) { after_kernel_arguments(cx) } else { preloaded(cx, "implicitArgPtr", 64) }
}

/// How much LDS the function's variables take. Other systems leave that to the linker.
pub fn group_size<'a>(cx: &mut Step<'_, 'a>) -> Term<'a> {
    match system(cx.program) {
        "amdhsa" | "amdpal" => cx.terms.int(32, number(cx, "ldsSize").unwrap_or(0)),
        _ => cx.objects.global(cx.program, &"llvm.amdgcn.groupstaticsize".into(), 32),
    }
}

/// Zero where there is no caller, or none that can be found.
fn return_address<'a>(cx: &mut Step<'_, 'a>) -> Result<Option<Term<'a>>> {
    if cx.width(0)? != 64 {
        return unsupported("a return address that is not a flat pointer");
    }
    let is_known = cx.imm(2)? == 0 && !is_entry(cx);
    Ok(Some(if is_known { on_entry(cx, "sgpr30_sgpr31")? } else { cx.terms.zero(64) }))
}
