//! Machine functions, their blocks and the tables that operands refer to.

use crate::code::Definition;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::{Constant, FloatFormat, Instruction, Name, Note, Operand, Symbol, Type};

/// The opcode that puts an entry of the constant pool among the code, under a label of its own.
pub(crate) const PLACED: &str = "CONSTPOOL_ENTRY";

/// An index into [`Function::blocks`]: the block's place in the layout, whatever number the file gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BlockId(pub u32);

/// An index into [`Function::vregs`], whatever number or name the file gave the register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VReg(pub u32);

/// An index into [`Function::stack`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StackId(pub u32);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub name: Name,
    /// The line of `name:`, counted from 1.
    pub line: u32,
    pub legalized: bool,
    pub reg_bank_selected: bool,
    pub selected: bool,
    pub failed_isel: bool,
    pub tracks_reg_liveness: bool,
    /// In the order in which llc's parser numbers them: the `registers:` table, `liveins:`, then first mention.
    pub vregs: Vec<VRegInfo>,
    /// Physical registers that are live on entry, each with the virtual register that stands for it, if any.
    pub live_ins: Vec<(Name, Option<VReg>)>,
    /// The objects of `fixedStack:`, then those of `stack:`.
    pub stack: Vec<StackObject>,
    pub constants: Vec<PoolEntry>,
    pub jump_tables: Vec<JumpTable>,
    /// How the entries of the jump tables are stored, such as `block-address`.
    pub jump_table_kind: Option<Name>,
    pub blocks: Vec<Block>,
    /// `machineFunctionInfo` under dotted keys such as `mode.ieee`. The items of a list are numbered from 0.
    pub info: BTreeMap<Name, Name>,
    /// `frameInfo`, flattened like [`Function::info`].
    pub frame: BTreeMap<Name, Name>,
    /// The YAML of every other key.
    pub other_keys: Note<String>,
    /// The LLVM IR that it is, or that it stands for.
    pub definition: Note<Option<Arc<Definition>>>,
}

impl Function {
    pub fn is_llvm_ir(&self) -> bool {
        self.definition.0.is_some()
    }

    pub fn block(&self, id: BlockId) -> &Block {
        &self.blocks[id.0 as usize]
    }

    pub fn vreg(&self, id: VReg) -> &VRegInfo {
        &self.vregs[id.0 as usize]
    }

    pub fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.blocks.iter().flat_map(|block| &block.instructions)
    }

    /// What each of [`Function::constants`] stands for as an operand: itself, unless another entry has been placed in
    /// the code under its number.
    pub fn labelled_constants(&self) -> Vec<&PoolEntry> {
        let placed: BTreeMap<i64, u32> = (self.instructions().filter(|found| found.opcode == PLACED))
            .filter_map(|found| match &found.operands[..] {
                [Operand::Imm(label), Operand::Symbol(entry), ..] if let Symbol::Constant(index) = entry.symbol => {
                    Some((*label, index))
                }
                _ => None,
            })
            .collect();
        let labelled =
            |entry: &PoolEntry| placed.get(&entry.number.into()).map(|&index| &self.constants[index as usize]);
        self.constants.iter().map(|entry| labelled(entry).unwrap_or(entry)).collect()
    }

    /// Tells apart entries with the same bytes. llc is sure to give them one address only if they are spelt alike.
    pub fn rank_among_twins(&self, entry: &PoolEntry) -> usize {
        let spellings = self.constants.iter().filter(|twin| twin.value == entry.value).map(|twin| &twin.text.0);
        spellings.take_while(|&text| *text != entry.text.0).collect::<std::collections::BTreeSet<_>>().len()
    }

    /// Each of [`Function::other_keys`] with its value, less spaces and quotes.
    pub fn other_values(&self) -> impl Iterator<Item = (&str, String)> {
        crate::yaml::sections(&self.other_keys.0).flatten().map(|section| {
            let value = section.text.split_once(':').unwrap_or_default().1;
            (section.key, value.chars().filter(|letter| !letter.is_whitespace() && !"'\"".contains(*letter)).collect())
        })
    }

    /// `None` if it has none.
    pub fn without_debug_instructions(&self) -> Option<Function> {
        let is_debug = |instruction: &Instruction| instruction.opcode.starts_with("DBG_");
        let mut function = self.instructions().any(is_debug).then(|| self.clone())?;
        function.blocks.iter_mut().for_each(|block| block.instructions.retain(|found| !is_debug(found)));
        Some(function)
    }

    /// The place in [`Function::constants`] of an entry with these bytes and at least this alignment, which is added if
    /// there is none.
    pub fn pool_entry(&mut self, bytes: &[u8], alignment: u64) -> u32 {
        let value = Some(Constant { bytes: bytes.iter().copied().map(Some).collect(), addresses: Vec::new() });
        let known = self.constants.iter().position(|entry| entry.value == value && entry.alignment >= alignment);
        known.unwrap_or_else(|| {
            let number = self.constants.iter().map(|entry| entry.number + 1).max().unwrap_or(0);
            self.constants.push(PoolEntry { number, value, alignment, ..PoolEntry::default() });
            self.constants.len() - 1
        }) as u32
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct VRegInfo {
    /// What follows `%` in the file: a number or a name.
    pub name: Name,
    /// The register class or bank. `None` for `_`.
    pub class: Option<Name>,
    pub ty: Option<Type>,
    /// The format of its floats, if the type names one that their width does not imply, as `bf16` does.
    pub special_format: Option<FloatFormat>,
    /// The other keys of its row in `registers:`, flattened.
    pub other_keys: Note<Vec<(Name, Name)>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    /// The `N` of `bb.N`.
    pub number: u32,
    /// The IR block's name, as in `bb.1.entry`.
    pub name: Option<Name>,
    pub address_taken: bool,
    pub landing_pad: bool,
    /// As listed, or as llc infers them where the list is left out.
    pub successors: Vec<BlockId>,
    /// Physical registers, without `$`.
    pub live_ins: Vec<Name>,
    /// A bundle appears as its header and then its members.
    pub instructions: Vec<Instruction>,
    /// What stands in parentheses after the label, as written.
    pub attributes: Note<Vec<Name>>,
    pub probabilities: Note<Vec<(BlockId, u32)>>,
    /// The live-in registers that have a lane mask, each with its mask as written.
    pub lane_masks: Note<Vec<(Name, Name)>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct StackObject {
    /// The `N` of `%stack.N` or `%fixed-stack.N`.
    pub number: u32,
    pub name: Option<Name>,
    pub fixed: bool,
    pub spill_slot: bool,
    pub variable_sized: bool,
    pub immutable: bool,
    pub offset: i64,
    pub size: u64,
    pub alignment: u64,
    /// `None` for the default stack.
    pub stack_id: Option<Name>,
    /// The other keys of its row, flattened.
    pub other_keys: Note<Vec<(Name, Name)>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PoolEntry {
    /// The `N` of `%const.N`.
    pub number: u32,
    /// `None` for a target-specific entry or an expression that has no [`Constant`].
    pub value: Option<Constant>,
    pub alignment: u64,
    pub target_specific: bool,
    /// The value as LLVM IR, which has the type that the bytes lack.
    pub text: Note<Name>,
}

impl PoolEntry {
    /// The entry as written, if only its target knows what it means.
    pub fn target_specific_text(&self) -> Option<&str> {
        self.target_specific.then_some(&self.text.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct JumpTable {
    /// The `N` of `%jump-table.N`.
    pub number: u32,
    pub blocks: Vec<BlockId>,
}
