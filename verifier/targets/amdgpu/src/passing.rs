//! Where kernels, shaders and callable functions have their arguments and results, after LLVM's guide to this back end.
//!
//! Outside a kernel, every value is cut into words. Each takes the next free register, or else four bytes of the stack.

use mirtv_ir::code::{Definition, Parameter, Signature, Ty};
use mirtv_ir::{FloatFormat, Name, Shape};
use mirtv_machine::passing::{
    Arrangement, Carrier, Constraint, Extension, Implicit, Piece, Place, Segment, Source, leaves,
};
use mirtv_machine::{Program, Result, unsupported};

use crate::chip::Chip;
use crate::header::{self, IMPLICIT_INPUTS, USER_INPUTS};
use crate::memory::inputs::first_kernel_argument;
use crate::memory::spaces::{LOCAL, PRIVATE};
use crate::selection::WORK_ITEMS;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Kernel,
    Shader,
    Callable,
    /// `amdgpu_gfx`, which shaders call.
    Graphics,
}

impl Kind {
    pub fn of(convention: &str) -> Result<Kind> {
        Ok(match convention {
            "amdgpu_kernel" | "spir_kernel" => Kind::Kernel,
            "amdgpu_vs" | "amdgpu_ls" | "amdgpu_hs" | "amdgpu_es" | "amdgpu_gs" | "amdgpu_ps" | "amdgpu_cs" => {
                Kind::Shader
            }
            "ccc" | "fastcc" | "coldcc" => Kind::Callable,
            "amdgpu_gfx" => Kind::Graphics,
            _ => return unsupported("this calling convention"),
        })
    }
}

/// The inputs of a pixel shader that the hardware gives only if they are asked for.
const PIXEL_INPUTS: u32 = 16;
/// The most vector registers that a shader takes or gives, and the most scalar ones.
const SHADER_VECTORS: u32 = 136;
const SHADER_SCALARS: u32 = 44;

/// gfx6 has 64 KiB of LDS.
const LDS_BITS: u32 = 16;

/// The registers that are still free, in order.
struct Free(std::vec::IntoIter<Name>);

impl Free {
    fn of(file: &str, numbers: impl Iterator<Item = u32>) -> Free {
        Free(numbers.map(|number| format!("{file}{number}").into()).collect::<Vec<_>>().into_iter())
    }

    /// Without those that are part of the `taken` tuples.
    fn without<'t>(self, taken: impl Iterator<Item = &'t str>) -> Free {
        let taken: Vec<_> = taken.flat_map(|tuple| tuple.trim_start_matches('$').split('_')).collect();
        Free(self.0.filter(|name| !taken.contains(&name.as_str())).collect::<Vec<_>>().into_iter())
    }

    fn take(&mut self) -> Option<Place> {
        self.0.next().map(Place::Register)
    }
}

/// How a scalar or a vector travels, if `place` finds room for each of its words.
fn carrier(chip: Chip, leaf: &Ty, owner: &Parameter, mut place: impl FnMut() -> Option<Place>) -> Result<Carrier> {
    let (lanes, element) = leaf.lanes();
    let bits = element.bits().unwrap_or(0);
    let is_vector = matches!(leaf.shape, Shape::Vector(..));
    if bits == 16 && chip.generation < 8 && (is_vector || matches!(element.shape, Shape::Float(_))) {
        return unsupported("16-bit floats or lanes in a signature, on a chip that has no instructions for them");
    }
    let stride = if !is_vector || bits == 16 { bits } else { bits.next_multiple_of(32) };
    let words = (stride * lanes).div_ceil(32);
    let pieces: Option<_> = (0..words).map(|_| Some(Piece { bits: 32, place: place()? })).collect();
    let Some(pieces) = pieces else { return unsupported("a signature that does not fit in its registers") };
    Ok(Carrier { stride, extension: Extension::asked_by(owner, bits, 32 * words).filter(|_| !is_vector), pieces })
}

fn carriers(chip: Chip, owner: &Parameter, mut place: impl FnMut() -> Option<Place>) -> Result<Vec<Carrier>> {
    leaves(&owner.ty)?.iter().map(|leaf| carrier(chip, &leaf.1, owner, &mut place)).collect()
}

/// So many bytes that lie in memory as they are.
fn in_memory(stride: u32, offset: u64, bytes: u64) -> Carrier {
    Carrier {
        stride,
        extension: None,
        pieces: vec![Piece { bits: 8 * bytes as u32, place: Place::Stack { offset, bytes } }],
    }
}

fn bounds(signature: &Signature, is_bounded: impl Fn(&Parameter) -> bool, bits: u32) -> Vec<(usize, u32)> {
    (0..).zip(&signature.parameters).filter(|found| is_bounded(found.1)).map(|found| (found.0, bits)).collect()
}

pub(super) fn entry(program: &Program, definition: &Definition) -> Result<Arrangement> {
    let signature = &definition.signature;
    match Kind::of(signature.convention())? {
        _ if signature.named.is_some() => unsupported("variable arguments on this platform"),
        Kind::Kernel => kernel(program, signature),
        Kind::Shader => shader(program, definition),
        kind => callable(program, kind, signature, &|name| program.attribute(name).is_some()),
    }
}

pub(super) fn call(program: &Program, signature: &Signature, has: &dyn Fn(&str) -> bool) -> Result<Arrangement> {
    let kind = Kind::of(signature.convention())?;
    if signature.named.is_some() || matches!(kind, Kind::Kernel | Kind::Shader) {
        return unsupported("a call of an entry point, or with variable arguments");
    }
    Ok(Arrangement { implicit: implicit(program, kind, has)?, ..callable(program, kind, signature, has)? })
}

/// The offset of each of a kernel's arguments from the first, and the size of them all.
pub(super) fn kernel_layout(signature: &Signature) -> (Vec<u64>, u64) {
    let mut end = 0u64;
    let place = |parameter: &Parameter| {
        let ty = parameter.pointee("byref").unwrap_or(&parameter.ty);
        let alignment = parameter.number("align").filter(|_| parameter.has("byref")).unwrap_or(ty.alignment);
        let offset = end.next_multiple_of(alignment);
        end = offset.saturating_add(ty.size).min(u32::MAX.into());
        offset
    };
    (signature.parameters.iter().map(place).collect(), end)
}

fn kernel(program: &Program, signature: &Signature) -> Result<Arrangement> {
    let (first, (offsets, size)) = (first_kernel_argument(program), kernel_layout(signature));
    let mut arrangement = Arrangement { exit: Some("S_ENDPGM"), ..Arrangement::default() };
    if !signature.result.ty.is_void() || signature.parameters.iter().any(|it| it.has("byval")) {
        return unsupported("a kernel with a result or a `byval` parameter");
    }
    for (parameter, offset) in signature.parameters.iter().zip(offsets) {
        let place = |(within, leaf): &(u64, Ty)| {
            let (lanes, element) = leaf.lanes();
            let bits = element.bits().unwrap_or(0);
            in_memory(bits, first + offset + within, (bits * lanes).div_ceil(8).into())
        };
        arrangement.parameters.push(leaves(&parameter.ty)?.iter().map(place).collect());
    }
    // Such a pointer is to LDS that the runtime has set aside, and only gfx6 has to know.
    let is_local = |it: &Parameter| matches!(it.ty.shape, Shape::Pointer { space: LOCAL, .. }) && !it.has("byref");
    arrangement.bounds = bounds(signature, |it| is_local(it) && Chip::of(program).generation == 6, LDS_BITS);
    let is_given = header::input(program.function, "kernargSegmentPtr").is_some();
    let bytes = if is_given { (first + size).next_multiple_of(4) } else { 0 };
    arrangement.segment = Some(Segment { base: "llvm.amdgcn.kernarg.segment.ptr", space: 4, alignment: 16, bytes });
    Ok(arrangement)
}

/// Which of a pixel shader's inputs have registers, and which of those the hardware fills.
struct PixelInputs {
    placed: u32,
    enabled: u32,
    /// The number of the next.
    next: u32,
}

impl PixelInputs {
    fn of(program: &Program) -> PixelInputs {
        let mask = |key| header::number(program.function, key).unwrap_or(0);
        let next = if program.calling_convention() == "amdgpu_ps" { 0 } else { PIXEL_INPUTS };
        PixelInputs { placed: mask("psInputAddr"), enabled: mask("psInputEnable"), next }
    }

    /// Whether the next input has registers.
    fn advance(&mut self, is_used: bool) -> Result<bool> {
        let (is_optional, bit) = (self.next < PIXEL_INPUTS, 1 << self.next.min(PIXEL_INPUTS));
        self.next += 1;
        if is_optional && is_used && self.placed & self.enabled & bit == 0 {
            return unsupported("a pixel shader that does not enable an input which it uses");
        }
        Ok(!is_optional || self.placed & bit != 0)
    }
}

fn shader(program: &Program, definition: &Definition) -> Result<Arrangement> {
    let (chip, signature) = (Chip::of(program), &definition.signature);
    let taken = USER_INPUTS.iter().filter_map(|input| header::input(program.function, input.0));
    let (mut scalars, mut vectors) =
        (Free::of("sgpr", 0..SHADER_SCALARS).without(taken), Free::of("vgpr", 0..SHADER_VECTORS));
    let (mut arrangement, mut pixel) = (Arrangement::default(), PixelInputs::of(program));
    // Some interpolation mode must be on, so a shader that uses none gets the first, which is two words.
    let may_be_forced = pixel.next == 0 && pixel.placed & 1 == 1 && header::fixed_pixel_inputs(program) & 1 == 0;
    for parameter in &signature.parameters {
        if parameter.has("byval") || parameter.has("byref") {
            return unsupported("a shader's parameter in memory");
        } else if parameter.has("inreg") {
            arrangement.parameters.push(carriers(chip, parameter, || scalars.take())?);
            continue;
        }
        let (is_used, mut all) = (definition.uses(&parameter.name), Vec::new());
        for (_, leaf) in leaves(&parameter.ty)? {
            if may_be_forced && pixel.next == 0 && !is_used {
                vectors.0.nth(1);
                pixel.advance(false)?;
            } else if pixel.advance(is_used)? {
                all.push(carrier(chip, &leaf, parameter, || vectors.take())?);
            }
        }
        arrangement.parameters.push(all);
    }
    // Where two stages are merged, the hardware has its own inputs in the first registers.
    let is_merged = chip.generation >= 9 && ["amdgpu_hs", "amdgpu_gs"].contains(&signature.convention());
    let next = if is_merged { Some("sgpr5".into()) } else { scalars.0.next() };
    if header::input(program.function, header::WAVE_OFFSET).is_some_and(|given| Some(given) != next.as_deref()) {
        return unsupported("inputs in other registers than the convention gives them");
    }
    let (mut scalars, mut vectors) = (Free::of("sgpr", 0..SHADER_SCALARS), Free::of("vgpr", 0..SHADER_VECTORS));
    for (_, leaf) in leaves(&signature.result.ty)? {
        let file = match leaf.lanes().1.shape {
            Shape::Float(FloatFormat::BFloat) => return unsupported("a shader that gives a `bfloat`"),
            Shape::Float(format) if format.width() <= 32 => &mut vectors,
            _ => &mut scalars,
        };
        arrangement.result.push(carrier(chip, &leaf, &signature.result, || file.take())?);
    }
    arrangement.exit = Some(if arrangement.result.is_empty() { "S_ENDPGM" } else { "SI_RETURN_TO_EPILOG" });
    Ok(arrangement)
}

/// `has` says which function attributes the callee has.
fn callable(program: &Program, kind: Kind, signature: &Signature, has: &dyn Fn(&str) -> bool) -> Result<Arrangement> {
    let (chip, is_graphics) = (Chip::of(program), kind == Kind::Graphics);
    let mut arrangement = Arrangement { exit: Some("SI_RETURN"), ..Arrangement::default() };
    let (mut scalars, mut vectors) = if is_graphics {
        (Free::of("sgpr", 4..30), Free::of("vgpr", 0..32))
    } else {
        let taken = IMPLICIT_INPUTS.iter().filter(|input| !has(input.unless)).map(|input| input.register);
        (Free::of("sgpr", if chip.uses_flat_scratch() { 0 } else { 4 }..30).without(taken), Free::of("vgpr", 0..31))
    };
    let mut numbers = 0..;
    let result = carriers(chip, &signature.result, || Free::of("vgpr", numbers.next().into_iter()).take())?;
    if signature.result.has("inreg") && is_graphics {
        return unsupported("an `inreg` result");
    } else if numbers.start <= if is_graphics { SHADER_VECTORS } else { 32 } {
        arrangement.result = result;
    } else {
        arrangement.result_address = vectors.0.next();
    }
    // The place of a result is an object, and those end in the lower half of their space.
    arrangement.bounds = bounds(signature, |it| it.has("sret") && it.ty.space() == Some(PRIVATE), 31);
    for parameter in &signature.parameters {
        let all = match parameter.pointee("byval") {
            Some(ty) if is_graphics || ty.size == 0 || ty.size >= 1 << 24 => return unsupported("such a `byval`"),
            Some(ty) => {
                let offset =
                    arrangement.stack_bytes.next_multiple_of(parameter.number("align").unwrap_or(ty.alignment).max(4));
                arrangement.stack_bytes = offset + ty.size.next_multiple_of(4);
                vec![in_memory(8 * ty.size as u32, offset, ty.size)]
            }
            None => carriers(chip, parameter, || {
                let register = match parameter.has("inreg") {
                    true => scalars.take().or_else(|| (!is_graphics).then(|| vectors.take())?),
                    false => vectors.take(),
                };
                Some(register.unwrap_or_else(|| arrangement.slot(4, 4)))
            })?,
        };
        arrangement.parameters.push(all);
    }
    Ok(arrangement)
}

/// A caller passes on each input of the dispatch, unless it or its callee says that it has no use for that.
fn implicit(program: &Program, kind: Kind, has: &dyn Fn(&str) -> bool) -> Result<Vec<Implicit>> {
    let (mut all, own) = (Vec::new(), Kind::of(program.calling_convention())?);
    if !Chip::of(program).uses_flat_scratch() {
        let descriptor =
            if matches!(own, Kind::Kernel | Kind::Shader) { "private_rsrc_reg" } else { header::DESCRIPTOR };
        all.push(Implicit { register: header::DESCRIPTOR.into(), source: Source::Register(descriptor.into()) });
    }
    if kind == Kind::Graphics {
        return Ok(all);
    } else if matches!(own, Kind::Shader | Kind::Graphics) {
        return unsupported("a call from a shader of a function that expects a kernel's inputs");
    }
    let is_needed = |unless: &str| !has(unless) && program.attribute(unless).is_none();
    for input in IMPLICIT_INPUTS.iter().filter(|input| is_needed(input.unless)) {
        let source = match (input.key, own) {
            // llc numbers the kernels whose callees need that to find their variables.
            ("LDSKernelId", Kind::Kernel) => match header::metadata(program, input.intrinsic) {
                Some(&[number]) => Source::Number(number),
                _ => continue,
            },
            _ => Source::Opcode(input.intrinsic, Vec::new()),
        };
        all.push(Implicit { register: input.register.into(), source });
    }
    let axes = ['x', 'y', 'z'].map(|axis| i64::from(is_needed(&format!("amdgpu-no-workitem-id-{axis}"))));
    all.extend(
        axes.contains(&1)
            .then(|| Implicit { register: "vgpr31".into(), source: Source::Opcode(WORK_ITEMS, axes.into()) }),
    );
    Ok(all)
}

/// A bank, or registers as the assembler names them: `{v3}`, `{s[4:7]}` or `{vcc}`.
pub(super) fn constraint(code: &str, bits: u32) -> Option<Constraint> {
    let file = |letter: &str| ["sgpr", "vgpr", "agpr"].into_iter().find(|file| file[..1] == *letter);
    if let Some(class) = file(code) {
        return (bits >= 16).then(|| Constraint::Class { class, bits: bits.next_multiple_of(32), only: &[] });
    }
    let name = code.strip_prefix('{')?.strip_suffix('}')?;
    let numbered = || {
        let (letter, numbers) = name.split_at_checked(1)?;
        let (file, numbers) = (file(letter)?, numbers.trim_start_matches('[').trim_end_matches(']'));
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        let numbers = first.parse::<u8>().ok()?..=last.parse().ok()?;
        Some(numbers.map(|number| format!("{file}{number}")).collect::<Vec<_>>().join("_"))
    };
    Some(Constraint::Register(numbered().as_deref().unwrap_or(name).into()))
}
