//! The three spellings of a buffer access: intrinsics, generic opcodes, and MUBUF and MTBUF instructions. The last
//! also serve for global and private memory.

use mirtv_generic::lanes::{lane_bits, require};
use mirtv_machine::{Pointer, Result, Step, Table, Value, unsupported};
use mirtv_term::Term;

use super::buffers::{Request, Texel};
use super::spaces::{self, BUFFERS, GLOBAL, PRIVATE};
use super::transfer::{self, Part, Transfer, sized, word};
use super::{setup, stack};
use crate::NO_EMULATOR;
use crate::chip::Chip;

/// The atomic operations, by the end of their generic opcodes, which in lower case is that of their intrinsics.
fn updates() -> impl Iterator<Item = (&'static str, &'static str)> {
    let own = [("FADD", "FADD"), ("FMIN", "FMIN"), ("FMAX", "FMAX"), ("SUB_CLAMP_U32", "USUB_SAT")];
    transfer::UPDATES.into_iter().chain(own)
}

/// What an intrinsic or a generic opcode does. Sizes that it leaves open are those of its registers.
#[derive(Clone, Copy)]
enum Action {
    Load { bytes: Option<u32>, signed: bool },
    Store { bytes: Option<u32> },
    LoadTexel,
    StoreTexel,
    Update(&'static str),
    Exchange,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Generic,
    Raw,
    Struct,
}

/// Which vector registers a real instruction has for its address.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    None,
    Offset,
    Index,
    Both,
    Address,
}

const MODES: [(&str, Mode); 5] = [
    ("OFFSET", Mode::None),
    ("OFFEN", Mode::Offset),
    ("IDXEN", Mode::Index),
    ("BOTHEN", Mode::Both),
    ("ADDR64", Mode::Address),
];

pub(super) fn add_opcodes(table: &mut Table) {
    add_generic(table);
    add_intrinsics(table);
    table.defer("BUFFER", |table| {
        for (name, last, transfer) in transfer::all() {
            add_real(table, &format!("BUFFER_{name}"), last, move |cx, mode| real(cx, mode, transfer));
        }
        add_texels(table, "BUFFER", false);
    });
    table.defer("TBUFFER", |table| add_texels(table, "TBUFFER", true));
    table.add("llvm.amdgcn.make.buffer.rsrc", NO_EMULATOR, make_descriptor);
}

fn add_generic(table: &mut Table) {
    let mut add = |name: String, action| {
        let is_typed = name.starts_with('T');
        table.add(format!("G_AMDGPU_{name}"), NO_EMULATOR, move |cx| generic(cx, action, Spelling::Generic, is_typed));
    };
    let sizes = [
        ("", None, false),
        ("_UBYTE", Some(1), false),
        ("_SBYTE", Some(1), true),
        ("_USHORT", Some(2), false),
        ("_SSHORT", Some(2), true),
    ];
    for (size, bytes, signed) in sizes {
        add(format!("BUFFER_LOAD{size}"), Action::Load { bytes, signed });
    }
    for (size, bytes) in [("", None), ("_BYTE", Some(1)), ("_SHORT", Some(2))] {
        add(format!("BUFFER_STORE{size}"), Action::Store { bytes });
    }
    for (family, size) in [("BUFFER", ""), ("BUFFER", "_D16"), ("TBUFFER", ""), ("TBUFFER", "_D16")] {
        add(format!("{family}_LOAD_FORMAT{size}"), Action::LoadTexel);
        add(format!("{family}_STORE_FORMAT{size}"), Action::StoreTexel);
    }
    add("BUFFER_LOAD_FORMAT_TFE".into(), Action::LoadTexel);
    add("BUFFER_ATOMIC_CMPSWAP".into(), Action::Exchange);
    updates().for_each(|(own, name)| add(format!("BUFFER_ATOMIC_{own}"), Action::Update(name)));
}

fn add_intrinsics(table: &mut Table) {
    let others = [
        ("buffer.load", Action::Load { bytes: None, signed: false }),
        ("buffer.store", Action::Store { bytes: None }),
        ("buffer.load.format", Action::LoadTexel),
        ("buffer.store.format", Action::StoreTexel),
        ("tbuffer.load", Action::LoadTexel),
        ("tbuffer.store", Action::StoreTexel),
        ("buffer.atomic.cmpswap", Action::Exchange),
    ];
    let updates = updates()
        .map(|(own, name)| (format!("buffer.atomic.{}", own.to_lowercase().replace('_', ".")), Action::Update(name)));
    for (name, action) in others.map(|(name, action)| (name.to_string(), action)).into_iter().chain(updates) {
        let is_typed = name.starts_with('t');
        for (kind, spelling) in [
            ("raw", Spelling::Raw),
            ("raw.ptr", Spelling::Raw),
            ("struct", Spelling::Struct),
            ("struct.ptr", Spelling::Struct),
        ] {
            table.add(format!("llvm.amdgcn.{kind}.{name}"), NO_EMULATOR, move |cx| {
                generic(cx, action, spelling, is_typed)
            });
        }
    }
}

/// gfx12 has opcodes of its own, and `_exact` ones must not run in helper lanes.
fn add_real(
    table: &mut Table,
    stem: &str,
    last: &str,
    meaning: impl Fn(&mut Step, Mode) -> Result<()> + Copy + Send + Sync + 'static,
) {
    for (name, mode) in MODES {
        for encoding in ["", "_VBUFFER"] {
            for exact in ["", "_exact"].into_iter().take(if stem.contains("ATOMIC") { 1 } else { 2 }) {
                table.add(format!("{stem}{encoding}_{name}{last}{exact}"), NO_EMULATOR, move |cx| meaning(cx, mode));
            }
        }
    }
}

fn add_texels(table: &mut Table, family: &str, is_typed: bool) {
    for (components, letters) in (1..).zip(["X", "XY", "XYZ", "XYZW"]) {
        for (size, last, bits) in [("", "", 32), ("D16_", "", 16), ("D16_", "_gfx80", 16), ("", "_TFE", 32)] {
            let form = TexelForm {
                texel: Texel { components, bits },
                is_unpacked: last == "_gfx80",
                has_status: last == "_TFE",
            };
            for (verb, loads) in
                [("LOAD", true), ("STORE", false)].into_iter().take(if form.has_status { 1 } else { 2 })
            {
                add_real(table, &format!("{family}_{verb}_FORMAT_{size}{letters}{last}"), "", move |cx, mode| {
                    let request = real_request(cx, mode, 1, is_typed, true)?;
                    if loads { form.load(cx, request) } else { form.store(cx, request, 0) }
                });
            }
        }
    }
}

/// How a texel lies in its register.
#[derive(Clone, Copy)]
struct TexelForm {
    texel: Texel,
    /// Each 16-bit component has a word to itself.
    is_unpacked: bool,
    /// A last word says whether the memory was there.
    has_status: bool,
}

impl TexelForm {
    /// That of register `index` of an intrinsic or a generic opcode.
    fn of_generic(cx: &Step, index: usize, spelling: Spelling) -> Result<TexelForm> {
        let (opcode, width) = (&cx.instruction.opcode, cx.width(index)?);
        let has_status = opcode.ends_with("_TFE");
        let (bits, components) = match spelling {
            Spelling::Generic if opcode.ends_with("_D16") => {
                (16, cx.instruction.memory.first().and_then(|operand| operand.ty).map_or(0, |ty| ty.bits() / 16))
            }
            Spelling::Raw | Spelling::Struct if lane_bits(cx, index)? == 16 => (16, width / 16),
            _ => (32, (width / 32).saturating_sub(has_status.into())),
        };
        if !(1..=4).contains(&components) {
            return unsupported("a formatted buffer access of this size");
        }
        let is_unpacked = bits == 16 && width == 32 * components;
        Ok(TexelForm { texel: Texel { components, bits }, is_unpacked, has_status })
    }

    fn load<'a>(self, cx: &mut Step<'_, 'a>, request: Request<'a>) -> Result<()> {
        let (Texel { components, bits }, width) = (self.texel, cx.width(0)?);
        let what = format!("load of {components} converted components of {bits} bits");
        let held = request.read(cx, &what, components * bits + 32 * u32::from(self.has_status))?;
        let mut lanes = if self.is_unpacked { held.lanes(16) } else { vec![held.as_lane()] };
        let each = width / lanes.len() as u32;
        require(cx, each >= lanes[0].bits.width())?;
        lanes.iter_mut().for_each(|lane| lane.bits = cx.any_extend(lane.bits, each));
        cx.define_lanes(0, lanes)
    }

    fn store<'a>(self, cx: &mut Step<'_, 'a>, request: Request<'a>, index: usize) -> Result<()> {
        let (Texel { components, bits }, whole) = (self.texel, cx.value(index)?);
        let step = if self.is_unpacked { 32 } else { bits };
        require(cx, whole.width() >= step * components)?;
        let parts: Vec<_> = (0..components).map(|at| whole.extract(at * step, bits)).collect();
        request.write(cx, &format!("store, converted from {components} components"), Value::concat(&parts), 0).map(drop)
    }
}

/// The operands from the descriptor on. A generic opcode has an immediate offset, and says last whether its index counts.
fn generic_request<'a>(cx: &mut Step<'_, 'a>, first: usize, spelling: Spelling, is_typed: bool) -> Result<Request<'a>> {
    let vector = first + 1 + usize::from(spelling != Spelling::Raw);
    let after = vector + 2 + usize::from(spelling == Spelling::Generic);
    let flags = after + usize::from(is_typed);
    let (immediate, is_indexed) = match spelling {
        Spelling::Generic => (cx.imm(vector + 2)?, cx.imm(flags + 1)? != 0),
        _ => (0, spelling == Spelling::Struct),
    };
    let swizzle = if Chip::of(cx.program).generation >= 12 { 1 << 6 } else { 1 << 3 };
    Ok(Request {
        descriptor: cx.read(first, 128)?,
        index: if is_indexed { Some(cx.read(first + 1, 32)?) } else { cx.reg(first + 1).map(|_| None)? },
        offset: cx.read(vector, 32)?.plus(immediate),
        scalar_offset: cx.read(vector + 1, 32)?,
        policy: cx.imm(flags)?,
        is_swizzled: cx.imm(flags)? & swizzle != 0,
        format: is_typed.then(|| cx.imm(after)).transpose()?,
    })
}

fn generic(cx: &mut Step, action: Action, spelling: Spelling, is_typed: bool) -> Result<()> {
    let data = cx.instruction.defs + usize::from(spelling != Spelling::Generic);
    let values = match action {
        _ if cx.instruction.defs > 1 => return cx.opaque(),
        Action::Load { .. } | Action::LoadTexel => 0,
        Action::Exchange => 2,
        _ => 1,
    };
    let request = generic_request(cx, data + values, spelling, is_typed)?;
    let width = cx.width(if values == 0 { 0 } else { data })?;
    if !width.is_multiple_of(8) {
        return unsupported("a buffer access to part of a byte");
    }
    let (transfer, value) = match action {
        Action::LoadTexel => return TexelForm::of_generic(cx, 0, spelling)?.load(cx, request),
        Action::StoreTexel => return TexelForm::of_generic(cx, data, spelling)?.store(cx, request, data),
        Action::Load { bytes, signed } => {
            let held = request.load(cx, bytes.unwrap_or(width / 8))?;
            return cx.define_value(0, held.map(|bits| bits.extend(width, signed)));
        }
        Action::Store { bytes } => {
            let bytes = bytes.unwrap_or(width / 8);
            require(cx, 8 * bytes <= width)?;
            (Transfer::Store { bytes, part: Part::Whole }, cx.value(data)?.extract(0, 8 * bytes))
        }
        Action::Update(name) => {
            (Transfer::Update { name, bytes: width / 8, lane_bits: lane_bits(cx, data)? }, cx.value(data)?)
        }
        Action::Exchange => {
            (Transfer::Exchange { bytes: width / 8 }, Value::concat(&[cx.value(data)?, sized(cx, data + 1, width)?]))
        }
    };
    request.transfer(cx, transfer, Some(value))?.map_or(Ok(()), |held| transfer.define(cx, held))
}

/// The index of the descriptor, when the address begins at operand `first`.
fn descriptor_index(mode: Mode, first: usize) -> usize {
    first + usize::from(mode != Mode::None)
}

fn immediate_offset(cx: &Step, descriptor: usize) -> Result<i64> {
    cx.imm_in(descriptor + 2, 0..if Chip::of(cx.program).generation >= 12 { 1 << 23 } else { 1 << 12 })
}

fn real_request<'a>(
    cx: &mut Step<'_, 'a>,
    mode: Mode,
    first: usize,
    is_typed: bool,
    may_swizzle: bool,
) -> Result<Request<'a>> {
    let descriptor = descriptor_index(mode, first);
    let (index, offset) = match mode {
        Mode::None => (None, cx.terms.zero(32)),
        Mode::Offset => (None, word(cx, first)?),
        Mode::Index => (Some(cx.read(first, 32)?), cx.terms.zero(32)),
        Mode::Both => cx.read(first, 64).map(|both| (Some(both.lane(0, 32)), both.lane(1, 32)))?,
        Mode::Address => return unsupported("a 64-bit address with this buffer descriptor"),
    };
    let policy = descriptor + 3 + usize::from(is_typed);
    Ok(Request {
        descriptor: cx.read(descriptor, 128)?,
        index,
        offset: offset.plus(immediate_offset(cx, descriptor)?),
        scalar_offset: word(cx, descriptor + 1)?,
        policy: cx.imm(policy)?,
        is_swizzled: may_swizzle && cx.imm(policy + 1)? != 0,
        format: is_typed.then(|| cx.imm(descriptor + 3)).transpose()?,
    })
}

fn real(cx: &mut Step, mode: Mode, transfer: Transfer) -> Result<()> {
    let data = cx.instruction.defs;
    let first = data + usize::from(transfer.has_data());
    transfer.policy(cx, descriptor_index(mode, first) + 3)?;
    if let Some(pointer) = plain_memory(cx, mode, first)? {
        return transfer.carry_out(cx, pointer, data);
    }
    let request = real_request(cx, mode, first, false, !transfer.is_atomic())?;
    let value = transfer.has_data().then(|| transfer.data(cx, data)).transpose()?;
    request.transfer(cx, transfer, value)?.map_or(Ok(()), |held| transfer.define(cx, held))
}

/// Where the instruction goes, if its descriptor is that of scratch memory or only stands for a global pointer.
fn plain_memory<'a>(cx: &mut Step<'_, 'a>, mode: Mode, first: usize) -> Result<Option<Pointer<'a>>> {
    let index = descriptor_index(mode, first);
    if cx.instruction.memory.iter().any(|operand| BUFFERS.contains(&operand.address_space)) {
        return Ok(None);
    }
    let (scalar, offset) = (word(cx, index + 1)?, immediate_offset(cx, index)?);
    if matches!(mode, Mode::None | Mode::Offset)
        && let Some(descriptor) = stack::scratch_descriptor(cx, index)?
    {
        let start = stack::scalar_offset(cx, index + 1)? + setup::displacement(cx, descriptor)?;
        let base = if mode == Mode::Offset { word(cx, first)? } else { cx.terms.zero(32) };
        if Chip::of(cx.program).generation < 9 && offset != 0 {
            cx.undefined_if(base.sign(), "an offset from a negative scratch address")?;
        }
        return Ok(Some(spaces::at(cx, PRIVATE, (base + start).plus(offset))));
    }
    // The vector load that stands for a scalar buffer load names no address space.
    let is_global = mode == Mode::Address || spaces::flat_or_global(cx) == GLOBAL;
    let descriptor = cx.read(index, 128)?;
    let vector = match mode {
        _ if !is_global || !is_unformatted(descriptor) => return Ok(None),
        Mode::Address if Chip::of(cx.program).generation <= 7 => cx.read(first, 64)?,
        Mode::None if descriptor.lane(2, 32).is_ones() => cx.terms.zero(64),
        _ => return Ok(None),
    };
    Ok(Some(spaces::at(cx, GLOBAL, (descriptor.trunc(64) + vector + scalar.zext(64)).plus(offset))))
}

/// Whether a descriptor's flags are known to give a valid format and to add no lane number.
fn is_unformatted(descriptor: Term) -> bool {
    descriptor.lane(3, 32).to_u64().is_some_and(|flags| flags & 0x7_f000 != 0 && flags & 0xc080_0000 == 0)
}

fn make_descriptor(cx: &mut Step) -> Result<()> {
    if cx.width(0)? != 128 || Chip::of(cx.program).name.starts_with("gfx125") {
        return cx.opaque();
    }
    let parts = [cx.read(2, 64)?.trunc(48), cx.read(3, 16)?, cx.bits(4)?.zext(32), cx.read(5, 32)?];
    cx.define(0, cx.terms.concat(parts))
}
