//! Changes to a function's blocks and to the classes of its registers, and the way to those of its instructions.

use mirtv_ir::{BlockId, Function, Name, Reg, VReg};

use crate::change::Direction::{self, Altered, Stated, Weakened};
use crate::change::{Change, Output};
use crate::instructions::{Place, first_use_reads, registers};
use crate::samples::{Machine, Sample};

const BLOCK_ATTRIBUTES: &[&str] = &[
    "align 16",
    "bb_id 7",
    "bbsections Cold",
    "call-frame-size 8",
    "ehfunclet-entry",
    "ehscope-entry",
    "inlineasm-br-indirect-target",
    "ir-block-address-taken %ir-block.entry",
    "machine-block-address-taken",
    "landing-pad",
];

/// A class or bank, and one of another size or kind.
const OTHER_CLASSES: &[(&str, &str)] = &[
    ("gpr32", "gpr64"),
    ("gpr32", "fpr32"),
    ("gpr64", "gpr32"),
    ("fpr32", "gpr32"),
    ("fpr32", "fpr64"),
    ("gpr", "spr"),
    ("spr", "gpr"),
    ("spr", "dpr"),
    ("vgpr_32", "sreg_32"),
    ("vgpr_32", "vreg_64"),
    ("sreg_32", "sreg_64"),
];

/// Collects changes to one sample.
pub struct Changer<'s> {
    pub function: &'s Function,
    pub machine: &'s Machine,
    /// What the operand that is being changed names.
    pub operand: String,
    changes: Vec<Change>,
}

impl Changer<'_> {
    pub fn add(&mut self, fact: &str, direction: Direction, holder: &str, change: impl FnOnce(&mut Function)) {
        let mut function = self.function.clone();
        change(&mut function);
        self.changes.push(Change {
            fact: fact.into(),
            direction,
            holder: holder.into(),
            operand: self.operand.clone(),
            output: Output::Function(function.into()),
        });
    }

    fn block(&mut self, index: usize) {
        let block = &self.function.blocks[index];
        let holder = if index == 0 { "entry" } else { "block" };
        for attribute in BLOCK_ATTRIBUTES {
            let fact = format!("block.{}", attribute.split(' ').next().unwrap());
            self.add(&fact, Stated, holder, |it| {
                let block = &mut it.blocks[index];
                block.landing_pad |= *attribute == "landing-pad";
                block.address_taken |= attribute.contains("address-taken");
                block.attributes.0.push(Name::new(attribute));
            });
        }
        let is_read_here = |name: &Name| first_use_reads(&block.instructions, &Reg::Physical(name.clone()));
        for (at, name) in block.live_ins.iter().enumerate().filter(|(_, name)| is_read_here(name)) {
            self.add("block.liveins", Altered, name, |it| drop(it.blocks[index].live_ins.remove(at)));
            let mask = (name.clone(), "0x0000000000000001".into());
            self.add("block.lane-masks", Stated, holder, |it| it.blocks[index].lane_masks.0.push(mask));
        }
        for at in 0..block.successors.len() {
            self.add("block.successors", Altered, holder, |it| {
                it.blocks[index].successors.remove(at);
                it.blocks[index].probabilities.0.clear();
            });
        }
        if block.successors.len() > 1 {
            let uneven: Vec<(BlockId, u32)> = block.successors.iter().copied().zip([1 << 29, 3 << 29]).collect();
            self.add("block.probabilities", Weakened, holder, |it| it.blocks[index].probabilities.0 = uneven);
        }
    }

    /// Only of a register that an instruction of the target names, since a copy takes any class.
    fn classes(&mut self, number: usize) {
        let is_free = |opcode: &str| ["COPY", "PHI", "REG_SEQUENCE", "IMPLICIT_DEF"].contains(&opcode);
        let names_it = |instruction| registers(instruction).any(|(_, it)| it.reg == Reg::Virtual(VReg(number as u32)));
        let Some(user) = self.function.instructions().find(|it| !is_free(&it.opcode) && names_it(it)) else { return };
        let class = self.function.vregs[number].class.as_deref();
        for (_, other) in OTHER_CLASSES.iter().filter(|(old, _)| Some(*old) == class) {
            self.add("register.class", Altered, &user.opcode, |it| it.vregs[number].class = Some(Name::new(other)));
        }
    }
}

pub fn changes(sample: &Sample) -> Vec<Change> {
    let function = &sample.function;
    let mut changer = Changer { function, machine: sample.machine, operand: String::new(), changes: Vec::new() };
    (0..function.vregs.len()).for_each(|number| changer.classes(number));
    for (block, contents) in function.blocks.iter().enumerate() {
        changer.block(block);
        (0..contents.instructions.len()).for_each(|at| Place::new(&mut changer, block, at).change_everything());
    }
    changer.changes
}
