//! The `machineFunctionInfo` that a function of LLVM IR implies. A kernel's descriptor is made from it, so it decides the
//! mode that a wave starts in and what its registers hold.

use std::collections::BTreeMap;

use mirtv_ir::{Function, Name};
use mirtv_machine::{Program, Result, unsupported};

use crate::chip::Chip;
use crate::passing::{Kind, kernel_layout};

/// Where a callable function has the descriptor of scratch memory.
pub(super) const DESCRIPTOR: &str = "sgpr0_sgpr1_sgpr2_sgpr3";

/// An input of the dispatch that a callable function gets in a scalar register.
pub(super) struct ImplicitInput {
    /// In `argumentInfo`.
    pub key: &'static str,
    pub register: &'static str,
    pub intrinsic: &'static str,
    /// The attribute of a function that has no use for it.
    pub unless: &'static str,
}

const fn implicit(
    key: &'static str,
    register: &'static str,
    intrinsic: &'static str,
    unless: &'static str,
) -> ImplicitInput {
    ImplicitInput { key, register, intrinsic, unless }
}

pub(super) const IMPLICIT_INPUTS: [ImplicitInput; 8] = [
    implicit("dispatchPtr", "sgpr4_sgpr5", "llvm.amdgcn.dispatch.ptr", "amdgpu-no-dispatch-ptr"),
    implicit("queuePtr", "sgpr6_sgpr7", "llvm.amdgcn.queue.ptr", "amdgpu-no-queue-ptr"),
    implicit("implicitArgPtr", "sgpr8_sgpr9", "llvm.amdgcn.implicitarg.ptr", "amdgpu-no-implicitarg-ptr"),
    implicit("dispatchID", "sgpr10_sgpr11", "llvm.amdgcn.dispatch.id", "amdgpu-no-dispatch-id"),
    implicit("workGroupIDX", "sgpr12", "llvm.amdgcn.workgroup.id.x", "amdgpu-no-workgroup-id-x"),
    implicit("workGroupIDY", "sgpr13", "llvm.amdgcn.workgroup.id.y", "amdgpu-no-workgroup-id-y"),
    implicit("workGroupIDZ", "sgpr14", "llvm.amdgcn.workgroup.id.z", "amdgpu-no-workgroup-id-z"),
    implicit("LDSKernelId", "sgpr15", "llvm.amdgcn.lds.kernel.id", "amdgpu-no-lds-kernel-id"),
];

/// What an entry point may ask for in its first scalar registers, in the hardware's order, each with its words.
pub(super) const USER_INPUTS: [(&str, u32); 9] = [
    ("implicitBufferPtr", 2),
    ("privateSegmentBuffer", 4),
    ("dispatchPtr", 2),
    ("queuePtr", 2),
    ("kernargSegmentPtr", 2),
    ("dispatchID", 2),
    ("flatScratchInit", 2),
    ("privateSegmentSize", 1),
    ("LDSKernelId", 1),
];

/// The words that follow those, in order.
const SYSTEM_INPUTS: [&str; 4] = ["workGroupIDX", "workGroupIDY", "workGroupIDZ", "workGroupInfo"];

/// The last word, which says where a wave's scratch memory begins.
pub(super) const WAVE_OFFSET: &str = "privateSegmentWaveByteOffset";

/// Some chips of gfx11 set a wave of 32 lanes up wrongly unless it has so many of both kinds together.
const PADDED_INPUTS: u32 = 16;

pub(super) const WORK_ITEMS: [&str; 3] = ["workItemIDX", "workItemIDY", "workItemIDZ"];
const WORK_ITEM_MASK: u32 = 0x3ff;

/// The register that `argumentInfo` lists under `key`.
pub(super) fn input<'f>(function: &'f Function, key: &str) -> Option<&'f str> {
    function.info.get(format!("argumentInfo.{key}.reg").as_str()).map(|name| name.trim_start_matches('$'))
}

pub(super) fn parse(text: &str) -> Option<u32> {
    text.strip_prefix("0x").map_or_else(|| text.parse().ok(), |digits| u32::from_str_radix(digits, 16).ok())
}

pub(super) fn number(function: &Function, key: &str) -> Option<u32> {
    parse(function.info.get(key)?)
}

/// Whether the header or the data layout shows llc 22 or later. Machine IR says no more of its release.
fn is_recent(program: &Program, header: &Function) -> bool {
    ["numWaveDispatchSGPRs", "numWaveDispatchVGPRs"].iter().any(|key| header.info.contains_key(*key))
        || program.module.layout_text.contains("-m:e-")
}

/// Whether the data layout shows llc 20 or earlier, which gives a buffer's descriptor no width of index.
pub(super) fn is_early(program: &Program) -> bool {
    let layout = &program.module.layout_text;
    layout.contains("-p5:32:32") && !layout.contains("-p8:128:128:128:48") && !is_recent(program, program.function)
}

/// Whether a kernel does without its group's number on an axis. A cluster's number comes in the same register.
pub(super) fn drops_group(program: &Program, header: &Function, axis: char) -> bool {
    let has = |what: &str| program.attribute(&format!("amdgpu-no-{what}-id-{}", axis.to_ascii_lowercase())).is_some();
    has("workgroup") && (has("cluster") || !is_recent(program, header))
}

/// The numbers in one kind of the function's metadata.
pub(super) fn metadata<'a>(program: &Program<'a>, kind: &str) -> Option<&'a [u32]> {
    program.module.globals.get(&program.function.name)?.numbers.get(kind).map(Vec::as_slice)
}

/// An entry point's inputs are the `output`'s, once they are seen to be those that its descriptor will ask for.
pub(super) fn implied(program: &Program, output: &Function) -> Result<BTreeMap<Name, Name>> {
    let kind = Kind::of(program.calling_convention())?;
    let is_entry = matches!(kind, Kind::Kernel | Kind::Shader);
    if number(output, "numKernargPreloadSGPRs").is_some_and(|count| count > 0) {
        return unsupported("a kernel's arguments that are preloaded");
    } else if !(if is_entry { is_set_up(program, kind, output) } else { is_passed(output) }) {
        return unsupported("inputs in other registers than the convention gives them");
    }
    if is_entry && !enables_pixel_inputs(program, output) {
        return unsupported("a pixel shader whose inputs are not laid out as the hardware and the driver need");
    }
    let is_chosen = |key: &Name| key.starts_with("argumentInfo") || key.starts_with("psInput");
    let mut header: BTreeMap<_, _> = output.info.clone().into_iter().filter(|(key, _)| is_chosen(key)).collect();
    let mut state = |key: &str, value: String| drop(header.insert(key.into(), value.into()));
    // llc reads a missing key of the mode as true.
    for (key, is_on) in mode(program, kind).into_iter().filter(|(key, is_on)| !is_on || output.info.contains_key(*key))
    {
        state(key, is_on.to_string());
    }
    let stated =
        |name| program.attribute(name).and_then(|text| parse(text.split(',').next()?)).unwrap_or(0).to_string();
    state("isEntryFunction", is_entry.to_string());
    for key in ["isChainFunction", "isWholeWaveFunction", "hasInitWholeWave"] {
        state(key, false.to_string());
    }
    state("dynamicVGPRBlockSize", stated("amdgpu-dynamic-vgpr-block-size"));
    state("highBitsOf32BitAddress", stated("amdgpu-32bit-address-high-bits"));
    state("ldsSize", stated("amdgpu-lds-size"));
    state("gdsSize", stated("amdgpu-gds-size"));
    if program.attribute("no-signed-zeros-fp-math") != Some("true") {
        state("noSignedZerosFPMath", false.to_string());
    }
    if let Some(signature) = program.module.signature(&program.function.name).filter(|_| kind == Kind::Kernel) {
        state("explicitKernArgSize", kernel_layout(&signature).1.to_string());
    }
    let is_chosen = output.info.get("stackPtrOffsetReg").is_some_and(|name| name != "$sp_reg");
    if !is_entry || is_chosen && output.instructions().any(mirtv_machine::has_mask) {
        state("stackPtrOffsetReg", "$sgpr32".into());
    }
    if !is_entry {
        state("frameOffsetReg", "$sgpr33".into());
    }
    if !is_entry && !Chip::of(program).uses_flat_scratch() {
        state("scratchRSrcReg", format!("${DESCRIPTOR}"));
    }
    Ok(header)
}

/// Only code for graphics begins outside IEEE mode. gfx12 has neither that bit nor the one for clamping.
fn mode(program: &Program, kind: Kind) -> Vec<(&'static str, bool)> {
    let is_on = |name, default| program.attribute(name).map_or(default, |value| value == "true");
    // The attribute names the treatment of results, and then that of operands if it differs.
    let keeps = |name, place: usize| {
        let modes = program.attribute(name).or(program.attribute("denormal-fp-math")).unwrap_or("ieee");
        modes.split(',').take(place + 1).last() != Some("preserve-sign")
    };
    let mut mode = vec![
        ("mode.fp32-output-denormals", keeps("denormal-fp-math-f32", 0)),
        ("mode.fp32-input-denormals", keeps("denormal-fp-math-f32", 1)),
        ("mode.fp64-fp16-output-denormals", keeps("denormal-fp-math", 0)),
        ("mode.fp64-fp16-input-denormals", keeps("denormal-fp-math", 1)),
    ];
    if Chip::of(program).generation < 12 {
        mode.push(("mode.ieee", is_on("amdgpu-ieee", kind != Kind::Shader)));
        mode.push(("mode.dx10-clamp", is_on("amdgpu-dx10-clamp", true)));
    }
    mode
}

/// The keys of the inputs that a function lists.
fn listed(function: &Function) -> impl Iterator<Item = &str> {
    function.info.keys().filter_map(|key| key.strip_prefix("argumentInfo.")?.split('.').next())
}

pub(super) fn mask(function: &Function, key: &str) -> Option<u32> {
    number(function, &format!("argumentInfo.{key}.mask"))
}

/// Whether the work-item's place on an axis is in its ten bits of `register`.
fn is_packed(function: &Function, axis: usize, register: &str) -> bool {
    (input(function, WORK_ITEMS[axis]), mask(function, WORK_ITEMS[axis]))
        == (Some(register), Some(WORK_ITEM_MASK << (10 * axis)))
}

/// Whether a callable function looks for each input where its callers put it.
fn is_passed(function: &Function) -> bool {
    listed(function).all(|key| match WORK_ITEMS.iter().position(|&known| known == key) {
        Some(axis) => is_packed(function, axis, "vgpr31"),
        None => {
            let fixed = IMPLICIT_INPUTS.iter().find(|found| found.key == key).map(|found| found.register);
            let fixed = fixed.or((key == "privateSegmentBuffer").then_some(DESCRIPTOR));
            fixed.is_some() && input(function, key) == fixed && mask(function, key).is_none()
        }
    })
}

/// Whether an entry point looks for each input where the hardware puts it. Those that are asked for lie side by side.
fn is_set_up(program: &Program, kind: Kind, function: &Function) -> bool {
    let chip = Chip::of(program);
    let lies_at = |key: &str, first: u32, words: u32| {
        let names: Vec<_> = (first..first + words).map(|number| format!("sgpr{number}")).collect();
        input(function, key) == Some(&names.join("_")) && mask(function, key).is_none()
    };
    let (is_listed, mut next) = (|key: &str| listed(function).any(|other| other == key), 0);
    for (key, words) in USER_INPUTS.into_iter().filter(|found| is_listed(found.0)) {
        if !lies_at(key, next, words) {
            return false;
        }
        next += words;
    }
    let system: Vec<_> = SYSTEM_INPUTS.into_iter().filter(|key| is_listed(key)).collect();
    let offset = [WAVE_OFFSET].into_iter().filter(|key| kind == Kind::Kernel && is_listed(key));
    let in_order = system.iter().copied().chain(offset);
    let follows = |first: u32| (first..).zip(in_order.clone()).all(|(number, key)| lies_at(key, number, 1));
    let may_pad = chip.generation == 11 && chip.wave_size() == 32;
    let padded = next.max(PADDED_INPUTS - system.len() as u32);
    let packs = chip.is_cdna2() || chip.generation >= 11;
    let has_place = |(axis, key): (usize, &&str)| match packs {
        _ if !is_listed(key) => WORK_ITEMS[axis..].iter().all(|later| !is_listed(later)),
        true if is_listed(WORK_ITEMS[1]) => is_packed(function, axis, "vgpr0"),
        _ => input(function, key) == Some(&format!("vgpr{axis}")) && mask(function, key).is_none(),
    };
    let is_known = |key: &str| {
        USER_INPUTS.iter().any(|found| found.0 == key)
            || key == WAVE_OFFSET
            || kind == Kind::Kernel && (SYSTEM_INPUTS.contains(&key) || WORK_ITEMS.contains(&key))
    };
    listed(function).all(is_known)
        && (kind != Kind::Kernel || asks_by_attributes(program, function))
        && (follows(next) || may_pad && follows(padded))
        && WORK_ITEMS.iter().enumerate().all(has_place)
}

/// A kernel's descriptor asks for each input that no attribute disclaims, whatever `argumentInfo` lists.
fn asks_by_attributes(program: &Program, function: &Function) -> bool {
    let (chip, is_listed) = (Chip::of(program), |key: &str| listed(function).any(|other| other == key));
    let is_wanted = |unless: &str| program.attribute(unless).is_none();
    let has_runtime = ["amdhsa", "mesa3d"].contains(&crate::memory::inputs::system(program));
    let needs_flat_scratch = chip.uses_flat_scratch() || has_runtime && is_wanted("amdgpu-no-flat-scratch-init");
    let sizes = metadata(program, "reqd_work_group_size");
    let is_single = program.attribute("amdgpu-flat-work-group-size") == Some("1,1");
    let has_axis =
        |axis: usize, unless| is_wanted(unless) && !is_single && sizes.and_then(|it| it.get(axis)) != Some(&1);
    let has_depth = has_axis(2, "amdgpu-no-workitem-id-z");
    let has_arguments = program.module.signature(&program.function.name).is_some_and(|it| !it.parameters.is_empty());
    let has_implicit_arguments =
        is_wanted("amdgpu-no-implicitarg-ptr") && program.attribute("amdgpu-implicitarg-num-bytes") != Some("0");
    let mut wanted = vec![
        ("privateSegmentBuffer", has_runtime && !chip.uses_flat_scratch()),
        ("flatScratchInit", needs_flat_scratch && chip.generation >= 7 && !chip.has_architected_scratch()),
        (WORK_ITEMS[1], has_depth || has_axis(1, "amdgpu-no-workitem-id-y")),
        (WORK_ITEMS[2], has_depth),
        ("kernargSegmentPtr", has_arguments || has_implicit_arguments),
        ("implicitBufferPtr", false),
        ("privateSegmentSize", false),
        ("workGroupInfo", false),
    ];
    // Where they come in the trap handler's registers, a group's numbers take no others.
    let has_groups = chip.generation < 12 && !chip.has_feature("architected-sgprs");
    wanted.push(("workGroupIDX", has_groups));
    wanted.extend(
        [("workGroupIDY", 'Y'), ("workGroupIDZ", 'Z')]
            .map(|(key, axis)| (key, has_groups && !drops_group(program, function, axis))),
    );
    let pointers =
        IMPLICIT_INPUTS.iter().filter(|input| ["dispatchPtr", "queuePtr", "dispatchID"].contains(&input.key));
    wanted.extend(pointers.map(|input| (input.key, is_wanted(input.unless))));
    wanted.into_iter().all(|(key, is_wanted)| is_listed(key) == is_wanted)
}

/// The hardware needs some mode of interpolation, and a driver may have fixed the places of some inputs.
fn enables_pixel_inputs(program: &Program, function: &Function) -> bool {
    const PERSPECTIVE: u32 = 0xf;
    const INTERPOLATIONS: u32 = 0x7f;
    const DEPTH_DIVISOR: u32 = 1 << 11;
    let [placed, enabled] = ["psInputAddr", "psInputEnable"].map(|key| number(function, key).unwrap_or(0));
    // Other drivers enable an input themselves.
    let given = if crate::memory::inputs::system(program) == "amdpal" { placed & enabled } else { placed };
    let needed = if given & DEPTH_DIVISOR == 0 { INTERPOLATIONS } else { PERSPECTIVE };
    program.calling_convention() != "amdgpu_ps" || given & needed != 0 && fixed_pixel_inputs(program) & !placed == 0
}

pub(super) fn fixed_pixel_inputs(program: &Program) -> u32 {
    let stated = program.attribute("InitialPSInputAddr").or(program.attribute("\"InitialPSInputAddr\""));
    stated.and_then(parse).unwrap_or(0)
}
