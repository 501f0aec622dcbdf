//! Image and ray instructions, whose operands must agree with those of the legalized intrinsic.

use mirtv_ir::{Operand, Reg};
use mirtv_machine::{Result, Step, Table, Value, name_of, unsupported};

use super::unmodelled::{self, Operands};
use crate::NO_EMULATOR;
use crate::chip::Chip;

/// In the order of their encodings, each with whether older chips take it as an array.
const DIMENSIONS: [(&str, bool); 8] = [
    ("1d", false),
    ("2d", false),
    ("3d", false),
    ("cube", true),
    ("1darray", true),
    ("2darray", true),
    ("2dmsaa", false),
    ("2darraymsaa", true),
];

/// For each of those, how many coordinates have a gradient.
const GRADIENTS: [usize; 8] = [1, 2, 3, 2, 1, 2, 2, 2];

const INTRINSIC: &str = "llvm.amdgcn.image.";

pub(super) fn add_opcodes(table: &mut Table) {
    table.add_family(INTRINSIC, NO_EMULATOR, |cx| match Image::of_generic(cx)? {
        Some(image) => image.carry_out(cx),
        None => cx.opaque(),
    });
    table.add_family("IMAGE_", NO_EMULATOR, |cx| {
        if cx.instruction.opcode.starts_with("IMAGE_BVH") {
            return if cx.instruction.opcode.contains("DUAL") || cx.instruction.opcode.contains("BVH8") {
                cx.opaque()
            } else {
                intersect(cx, 1)
            };
        }
        match Image::of_real(cx)? {
            Some(image) => image.carry_out(cx),
            None => cx.opaque(),
        }
    });
    // Its first operand numbers the instruction that will be selected.
    table.add("G_AMDGPU_BVH_INTERSECT_RAY", NO_EMULATOR, |cx| cx.operand(1).and_then(|_| intersect(cx, 2)));
}

/// The words of an operation's name, in lower case, as in `sample c d`.
struct Operation(String);

pub(crate) fn takes_derivatives(opcode: &str) -> bool {
    Operation::of_opcode(opcode).sees_other_lanes()
}

impl Operation {
    fn of_opcode(opcode: &str) -> Operation {
        let opcode = opcode.to_lowercase().replace("get_", "get");
        let is_size = |word: &str| word.strip_prefix('v').is_some_and(|count| count.parse::<u32>().is_ok());
        let words = opcode.split('_').skip(1).take_while(|word| !is_size(word));
        Operation(words.filter(|word| !["g16", "nortn"].contains(word)).collect::<Vec<_>>().join(" "))
    }

    fn has(&self, words: &[&str]) -> bool {
        self.0.split(' ').any(|word| words.contains(&word))
    }

    fn samples(&self) -> bool {
        self.has(&["sample", "gather4", "gather4h", "getlod"])
    }

    /// Whether it takes derivatives from the coordinates of neighbouring lanes.
    fn sees_other_lanes(&self) -> bool {
        self.samples() && !self.has(&["l", "lz", "d", "cd"])
    }

    fn has_data(&self) -> bool {
        self.has(&["store", "atomic"])
    }

    /// Pairs the 16-bit parts of the address among an intrinsic's `values`: the gradients in each direction, and the
    /// coordinates. Gives 1 if those are short, plus 2 if the gradients are.
    fn pack_address<'a>(&self, cx: &mut Step<'_, 'a>, values: &mut Vec<Value<'a>>, dimension: usize) -> i64 {
        let (first, end) = (usize::from(self.has_data()), values.len().saturating_sub(1 + usize::from(self.samples())));
        let extras = ["o", "b", "c"].into_iter().filter(|&word| self.has(&[word])).count();
        let slopes = if self.has(&["d", "cd"]) { GRADIENTS[dimension] } else { 0 };
        let Some(address) = values.get(first..end).filter(|address| address.len() > extras + 2 * slopes) else {
            return 0;
        };
        let (extras, rest) = address.split_at(extras);
        let (gradients, coordinates) = rest.split_at(2 * slopes);
        let is_short = |parts: &[Value]| parts.first().is_some_and(|part| part.width() == 16);
        let sizes = i64::from(is_short(coordinates)) | i64::from(is_short(gradients)) << 1;
        let groups = extras.chunks(1).chain(gradients.chunks(slopes.max(1))).chain([coordinates]).map(Value::concat);
        let pad = |group: Value<'a>| match group.width() % 32 {
            0 => group,
            _ => Value::concat(&[group, cx.choose_about(group.bits.extract(group.width() - 16, 16), 16).into()]),
        };
        let packed: Vec<_> = groups.map(pad).collect();
        values.splice(first..end, packed);
        sizes
    }
}

/// The immediates, as the instruction has them.
struct Controls {
    /// Which components are moved. For an atomic operation, its words.
    mask: i64,
    /// Its encoding, or before gfx10 whether it is an array.
    dimension: i64,
    unnormalized: bool,
    policy: i64,
    short_address: bool,
    short_gradients: bool,
    short_data: bool,
    /// The bits that ask for a status word.
    status: i64,
}

struct Image<'a> {
    operation: Operation,
    controls: Controls,
    operands: Operands<'a>,
}

/// The registers among the explicit operands from `first` to the next immediate, and the index of that.
fn registers<'a>(cx: &mut Step<'_, 'a>, first: usize) -> Result<(Vec<Value<'a>>, usize)> {
    let (mut values, mut next) = (Vec::new(), first);
    while let Operand::Reg(operand) = cx.operand(next)? {
        values.extend((operand.reg != Reg::None).then(|| cx.value(next)).transpose()?);
        next += 1;
    }
    Ok((values, next))
}

fn has_short_operand(cx: &Step) -> bool {
    (0..cx.explicit_operands()).any(|index| cx.ty(index).is_ok_and(|ty| ty.element().bits() < 32))
}

impl<'a> Image<'a> {
    /// `values` are the data, the parts of the address, the image and the sampler, where the operation has them.
    fn new(operation: Operation, controls: Controls, values: &[Value<'a>]) -> Option<Self> {
        let (data, rest) = values.split_at_checked(operation.has_data().into())?;
        let (address, descriptors) =
            rest.split_at(rest.len().checked_sub(1 + usize::from(operation.samples())).filter(|&parts| parts > 0)?);
        let mut operands = vec![("the address", Value::concat(address))];
        operands.extend(["the image", "the sampler"].into_iter().zip(descriptors.iter().copied()));
        // Packed components of 16 bits may leave half a register unused.
        let components = controls.mask.count_ones().max(1);
        let used = |width: u32| {
            let is_packed = controls.short_data && (components == 1 || width < 32 * components);
            if is_packed { width.min(16 * components) } else { width }
        };
        operands.extend(data.iter().map(|data| ("the value", data.extract(0, used(data.width())))));
        Some(Image { operation, controls, operands })
    }

    /// `None` for an intrinsic with a status result, or whose 16-bit components may each get a word.
    fn of_generic(cx: &mut Step<'_, 'a>) -> Result<Option<Self>> {
        let (opcode, generation) = (&cx.instruction.opcode, Chip::of(cx.program).generation);
        let parts = name_of(cx.instruction).strip_prefix(INTRINSIC).and_then(|name| name.rsplit_once('.'));
        let found = parts.and_then(|(name, last)| Some((name, DIMENSIONS.iter().position(|found| found.0 == last)?)));
        let Some((name, dimension)) = found else {
            return Ok(None);
        };
        let operation = Operation(name.replace('.', " "));
        let (mut values, mut next) = registers(cx, cx.instruction.defs + 1)?;
        let is_legalized = opcode.starts_with("G_AMDGPU_INTRIN_IMAGE");
        if !is_legalized && operation.has(&["cmpswap"]) && values.len() > 2 {
            let both = Value::concat(&values[..2]);
            values.splice(..2, [both]);
        }
        let mask = if operation.has(&["atomic"]) {
            (1 << values.first().map_or(0, |data| data.width() / 32).min(4)) - 1
        } else {
            let (mask, (others, end)) = (cx.imm(next)?, registers(cx, next + 1)?);
            (values, next) = ([values, others].concat(), end);
            mask
        };
        let unnormalized = !operation.samples() || cx.imm(next)? != 0;
        next += usize::from(operation.samples());
        let (sizes, short_data) = match is_legalized {
            true => (cx.imm(next + 2)?, opcode.ends_with("_D16")),
            false => {
                let data = if operation.has_data() { cx.instruction.defs + 1 } else { 0 };
                let short_data = cx.ty(data)?.element().bits() == 16 && !operation.has(&["atomic"]);
                (operation.pack_address(cx, &mut values, dimension), short_data)
            }
        };
        let controls = Controls {
            mask,
            dimension: if generation >= 10 { dimension as i64 } else { DIMENSIONS[dimension].1.into() },
            unnormalized,
            status: cx.imm(next)?,
            policy: cx.imm(next + 1)?,
            short_address: sizes & 1 != 0,
            short_gradients: sizes & 2 != 0 && generation >= 10 && operation.has(&["d", "cd"]),
            short_data,
        };
        if !is_legalized && (controls.status != 0 || mask == 0 || generation < 9 && has_short_operand(cx)) {
            return Ok(None);
        }
        Ok(Image::new(operation, controls, &values))
    }

    /// The opcode is the operation, then the words of data and of address, then the encoding.
    fn of_real(cx: &mut Step<'_, 'a>) -> Result<Option<Self>> {
        let (chip, opcode) = (Chip::of(cx.program), cx.instruction.opcode.to_lowercase());
        let operation = Operation::of_opcode(&opcode);
        let (values, first) = registers(cx, cx.instruction.defs)?;
        let mut immediates =
            (first..cx.explicit_operands()).map(|index| cx.imm(index)).collect::<Result<Vec<_>>>()?.into_iter();
        let mut next = |is_there: bool| is_there.then(|| immediates.next()).flatten();
        let (is_new, is_full) =
            (chip.generation >= 10, chip.generation < 12 || operation.samples() || operation.has(&["msaa"]));
        let (mask, dimension, unnormalized, policy) = (next(true), next(is_new), next(is_full), next(true));
        let (short_image, short_address) = (next(true), next(is_new));
        let (fails, warns, is_array) = (next(!opcode.ends_with("gfx90a")), next(is_full), next(!is_new));
        let is_set = |flag: Option<i64>| flag.is_some_and(|flag| flag != 0);
        // gfx9 has the bit for short addresses where others have that for a short descriptor.
        if is_set(short_image) && chip.generation != 9 {
            return Ok(None);
        }
        let controls = Controls {
            mask: mask.unwrap_or(0),
            dimension: dimension.unwrap_or(is_set(is_array).into()),
            unnormalized: unnormalized != Some(0),
            policy: policy.unwrap_or(0),
            short_address: is_set(short_address) || is_set(short_image),
            short_gradients: opcode.contains("_g16"),
            short_data: is_set(next(true)),
            status: i64::from(is_set(fails)) | i64::from(is_set(warns)) << 1,
        };
        let returns = controls.policy & 1 != 0;
        if operation.has(&["atomic"]) && cx.instruction.defs > 0 && !returns && unmodelled::is_used(cx)? {
            return unsupported("the result of an image atomic that does not ask for it");
        }
        Ok(Image::new(operation, controls, &values))
    }

    fn carry_out(mut self, cx: &mut Step<'_, 'a>) -> Result<()> {
        let is_atomic = self.operation.has(&["atomic"]);
        self.controls.policy &= 0x1f & !i64::from(is_atomic);
        let Controls { mask, dimension, unnormalized, policy, short_address, short_gradients, short_data, status } =
            self.controls;
        let flags =
            [(unnormalized, " unorm"), (short_address, " a16"), (short_gradients, " g16"), (short_data, " d16")];
        let flags: String = flags.iter().filter(|flag| flag.0).map(|flag| flag.1).collect();
        let name =
            format!("an image {}, dmask {mask} dim {dimension} cpol {policy} status {status}{flags}", self.operation.0);
        let has_result = cx.instruction.defs > 0;
        let width = match self.operands.last() {
            Some((_, data)) if is_atomic => data.width() >> u32::from(self.operation.has(&["cmpswap", "fcmpswap"])),
            // The other components of an intrinsic's result are unspecified.
            _ if has_result && status == 0 && !short_data && !self.operation.has(&["gather4", "gather4h", "msaa"]) => {
                32 * mask.count_ones().clamp(1, 4)
            }
            _ if has_result => cx.width(0)?.next_multiple_of(32),
            _ => 0,
        };
        let sees_others = has_result && self.operation.sees_other_lanes() && unmodelled::is_used(cx)?;
        let others = cx.neighbours().filter(|_| sees_others);
        self.operands.extend(others.map(|lanes| ("the set of active lanes", lanes.into())));
        let is_event = !has_result || is_atomic || sees_others;
        let result = match is_event {
            true => unmodelled::effect(cx, &name, self.operands, width)?.map(Value::from),
            false => Some(unmodelled::read(cx, &name, self.operands, width)?),
        };
        let Some(result) = result.filter(|_| has_result) else { return Ok(()) };
        let width = cx.width(0)?;
        let result = result.as_lane().map(|bits| cx.any_extend(bits, width));
        cx.define_value(0, result)
    }
}

/// The operands from `first` are the node and the ray, in as many registers as the encoding likes, then the
/// descriptor, and whether the directions have 16 bits. The length of the first tells a 64-bit node.
fn intersect(cx: &mut Step, first: usize) -> Result<()> {
    let (values, last) = registers(cx, first)?;
    let Some((&descriptor, ray)) = values.split_last().filter(|(_, ray)| !ray.is_empty()) else { return cx.opaque() };
    let (ray, is_short) = (Value::concat(ray), cx.imm(last)? != 0);
    let node_bits = ray.width().saturating_sub(if is_short { 7 * 32 } else { 10 * 32 });
    if first == 1 && node_bits != if cx.instruction.opcode.contains("BVH64") { 64 } else { 32 } {
        return cx.opaque();
    }
    let name = format!("a ray's intersection, a16 {is_short}");
    let result = unmodelled::read(cx, &name, vec![("the ray", ray), ("the descriptor", descriptor)], cx.width(0)?)?;
    cx.define_value(0, result)
}
