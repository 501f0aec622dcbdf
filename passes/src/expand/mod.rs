//! ARM's pseudo expansion, which runs after register allocation.
//!
//! Each pseudo becomes the real instructions that it stands for. A step is proved with every register observed. The
//! flags that say which registers hold a value can only be judged in a whole function, so a last step does that.

mod moves;
mod neon;
mod operands;
mod samples;
mod structures;

use mirtv_ir::{BlockId, Instruction};

pub(crate) use samples::samples;

use crate::Stop;
use crate::edit::{Builder, Editor, defined_by, is_symbolic};

/// A name, and what expands an instruction or declines it.
type Rule = (&'static str, fn(&mut Builder, &Instruction) -> Option<()>);

const RULES: &[Rule] = &[
    ("arm-structure", structures::whole_registers),
    ("arm-structure-lane", structures::one_lane),
    ("arm-table", neon::table),
    ("arm-quad-transfer", neon::quad_transfer),
    ("arm-duplicate-float", neon::duplicate_float),
    ("arm-set-lane", neon::set_lane),
    ("arm-bit-select", neon::bit_select),
    ("arm-pair-transfer", moves::pair_transfer),
    ("arm-shift-by-one", moves::shift_by_one),
    ("arm-conditional-move", moves::conditional),
    ("arm-move-halves", moves::halves),
    ("arm-move-two-immediates", moves::two_immediates),
    ("arm-relative-address", moves::relative_address),
    ("arm-thread-pointer", moves::thread_pointer),
    ("arm-tail-call", moves::tail_call),
];

const LIVENESS: &str = "arm-liveness";

/// Parts of the names of the pseudos that must be gone afterwards.
const PSEUDOS: &str = "Pseudo MOVCC MVNCC i32imm _ga_abs LDRLIT MOV_ga CMP_SWAP TCRETURN TPsoft VBSP MQIA Int_eh DUAL SUBS_PC_LR XNS_ BLXNS BL_PUSHLR _BTI";

pub(crate) fn rule_names() -> impl Iterator<Item = &'static str> {
    RULES.iter().map(|rule| rule.0).chain([LIVENESS])
}

pub(crate) fn run(editor: &mut Editor) -> Result<(), Stop> {
    if editor.function().instructions().flat_map(defined_by).any(|result| !is_symbolic(editor.function(), result)) {
        return Err(Stop::Unsupported("virtual registers".into()));
    }
    let original = editor.function().clone();
    for block in (0..original.blocks.len() as u32).map(BlockId) {
        for place in (0..original.block(block).instructions.len()).rev() {
            for &(rule, expand) in RULES.iter().filter(|_| !original.block(block).instructions[place].bundled) {
                if editor.rewrite((block, place), (rule, &""), expand)? {
                    break;
                }
            }
        }
    }
    if let Some(left) =
        editor.function().instructions().find(|found| PSEUDOS.split(' ').any(|part| found.opcode.contains(part)))
    {
        return Err(Stop::Unsupported(left.opcode.to_string()));
    }
    editor.check_since(LIVENESS, original)
}
