//! What has an encoding, and does not do on some chips what its meaning says.

use mirtv_ir::{Instruction, Operand, Reg, RegFlags};
use mirtv_machine::{Breach, Program, is_def};

use crate::chip::Chip;
use crate::memory::spaces::PRIVATE;

struct Use<'u> {
    chip: Chip<'u>,
    program: &'u Program<'u>,
    instruction: &'u Instruction,
}

type Test = fn(&Use) -> bool;

/// The beginning of the opcodes that each is about, when it bites, and what is then wrong.
#[rustfmt::skip]
const ERRATA: [(&str, Test, &str); 9] = [
    ("FLAT_", |it| it.chip.name.starts_with("gfx101") && it.offset() != 0, "the chip ignores the offset of a flat access"),
    ("SCRATCH_", |it| it.chip.generation == 9 && it.offset() < 0 && it.has("_SADDR"),
        "a negative offset from a scalar scratch address faults"),
    ("SCRATCH_", |it| it.chip.generation == 10 && it.offset() < 0 && it.offset() % 4 != 0 && !it.has("_SADDR"),
        "a negative scratch offset that is not aligned goes astray"),
    ("S_LOAD_", |it| it.has("_IMM") && it.offset() < 0, "the offset of a scalar load may be negative"),
    ("BUFFER_", spans_elements, "an access through the scratch descriptor is wider than its elements"),
    ("DS_", is_misaligned_in_lds, "an access to LDS is less aligned than the chip needs"),
    ("", loses_other_half, "with ECC, a load of half a register does not keep the other half"),
    ("", |it| it.writes(&["ttmp", "src_", "xnack_mask"]), "a register is written that only the system can write"),
    ("S_", |it| it.chip.generation >= 10 && it.writes(&["flat_scr"]), "only S_SETREG can write $flat_scr"),
];

impl Use<'_> {
    fn has(&self, word: &str) -> bool {
        self.instruction.opcode.contains(word)
    }

    /// The immediate before the cache policy.
    fn offset(&self) -> i64 {
        let immediate = |it: &Operand| if let &Operand::Imm(value) = it { Some(value) } else { None };
        self.instruction.operands.iter().filter_map(immediate).nth_back(1).unwrap_or(0)
    }

    fn writes(&self, starts: &[&str]) -> bool {
        let results = mirtv_machine::register_operands(self.instruction).filter(|it| is_def(it));
        let mut explicit = results.filter(|it| !it.flags.contains(RegFlags::IMPLICIT));
        explicit.any(|it| matches!(&it.reg, Reg::Physical(name) if starts.iter().any(|start| name.starts_with(start))))
    }
}

fn spans_elements(it: &Use) -> bool {
    let size = [16, 8].into_iter().find(|size| it.chip.has_feature(&format!("max-private-element-size-{size}")));
    let words = (2..=4).find(|words| it.has(&format!("DWORDX{words}")));
    let descriptor = it.program.function.info.get("scratchRSrcReg").map(|name| name.trim_start_matches('$'));
    let is_descriptor = |name: &str| name == "private_rsrc_reg" || Some(name) == descriptor;
    words.is_some_and(|words| 4 * words > size.unwrap_or(4))
        && it.instruction.memory.iter().all(|access| access.address_space == PRIVATE)
        && it.program.physical(it.instruction).any(|operand| is_descriptor(operand.1))
}

/// It goes by the memory operand, whose alignment is proved.
fn is_misaligned_in_lds(it: &Use) -> bool {
    let is_free = it.chip.feature("unaligned-access-mode").unwrap_or(it.program.triple.contains("amdhsa"));
    let sizes = [("128", 16), ("96", 16), ("64", 8), ("32", 4), ("16", 2)];
    let ty = it.instruction.opcode.split('_').find(|word| word.starts_with(['B', 'U', 'I']) && word.len() <= 4);
    let needed = ty.and_then(|ty| sizes.iter().find(|size| ty[1..] == *size.0)).map_or(1, |size| size.1);
    (it.has("_READ") || it.has("_WRITE"))
        && !(is_free && it.chip.generation >= 9)
        && it.instruction.memory.iter().any(|access| access.alignment < needed)
}

fn loses_other_half(it: &Use) -> bool {
    let may_have_ecc = it.chip.is_cdna2() || ["gfx906", "gfx908"].contains(&it.chip.name);
    may_have_ecc
        && it.chip.feature("sramecc") != Some(false)
        && it.instruction.defs > 0
        && it.has("_D16")
        && !it.has("FORMAT")
}

pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    let chip = Chip::of(program);
    let breach = |instruction: &Instruction| {
        let applies = |erratum: &&(&str, Test, _)| {
            instruction.opcode.starts_with(erratum.0) && erratum.1(&Use { chip, program, instruction })
        };
        ERRATA.iter().find(applies).map(|erratum| Breach::doubt(instruction, erratum.2).about(""))
    };
    program.function.instructions().filter_map(breach).collect()
}
