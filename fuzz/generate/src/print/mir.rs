//! Generic Machine IR, as it stands before the legalizer.

use super::{calling_convention, common_target, constant, list, preamble, words};
use crate::Function;
use crate::convention::{Registers, callees, sequences};
use crate::program::{
    Access, Block, CALL, Direction, Instruction, Kind, OBJECT_ALIGN, Operand, RETURN, STACK_OBJECT_BYTES, Type, Value,
};

/// A `.mir` file in which the functions are `f0`, `f1` and so on.
///
/// `None` if there are no functions, their targets differ, or one has something that only LLVM IR can say.
pub fn mir(functions: &[Function]) -> Option<String> {
    let target = common_target(functions)?;
    let (mut module, mut bodies, convention) = (preamble(target), String::new(), calling_convention(target));
    module.extend(callees(target).map(|callee| format!("declare {convention}void @{}()", callee.name)));
    for (index, function) in functions.iter().enumerate() {
        let labels: String = addressed_blocks(function).map(|block| format!(" b{block}: ret void")).collect();
        module.push(format!("define {convention}void @f{index}() #0 {{ ret void{labels} }}"));
        bodies += &Printer { function, index, values: function.values, lines: Vec::new() }.function()?;
    }
    Some(format!("--- |\n  {}\n...\n{bodies}", module.join("\n  ")))
}

fn addressed_blocks(function: &Function) -> impl Iterator<Item = Block> {
    function.instructions().filter(|found| found.opcode == "G_BRINDIRECT").flat_map(Instruction::blocks)
}

fn low_level(ty: Type) -> String {
    ty.vector_of(if let Kind::Pointer { space } = ty.kind { format!("p{space}") } else { format!("s{}", ty.bits) })
}

fn definition(value: Value) -> String {
    format!("%{}:_({})", value.number, low_level(value.ty))
}

fn usage(value: Value) -> String {
    format!("%{}({})", value.number, low_level(value.ty))
}

fn memory_operand(access: &Access, opcode: &str) -> String {
    let direction = match access.direction {
        Direction::Load => "load",
        Direction::Store => "store",
        Direction::Both => "load store",
    };
    let mut parts = Vec::from_iter(access.volatile.then_some("volatile"));
    parts.push(direction);
    parts.extend(access.ordering);
    parts.extend(opcode.starts_with("G_ATOMIC_CMPXCHG").then_some("monotonic"));
    let space = match access.pointer.kind {
        Kind::Pointer { space } if space != 0 => format!(", addrspace {space}"),
        _ => String::new(),
    };
    format!("({}({}), align {}{space})", words(&parts), low_level(access.ty), access.align)
}

struct Printer<'f> {
    function: &'f Function,
    index: usize,
    /// The next free number, for the parts of arguments.
    values: usize,
    lines: Vec<String>,
}

impl Printer<'_> {
    fn function(mut self) -> Option<String> {
        let mut text = format!("---\nname: f{}\ntracksRegLiveness: true\n{}body: |\n", self.index, self.tables());
        for (number, block) in self.function.blocks.iter().enumerate() {
            let is_addressed = addressed_blocks(self.function).any(|found| found == number);
            let note =
                if is_addressed { format!(" (ir-block-address-taken %ir-block.b{number})") } else { String::new() };
            let successors = list(block.last()?.blocks().map(|block| format!("%bb.{block}")));
            self.lines.extend((!successors.is_empty()).then(|| format!("successors: {successors}")));
            if number == 0 {
                self.parameters()?;
            }
            block.iter().try_for_each(|instruction| self.instruction(instruction))?;
            text += &format!("  bb.{number}{note}:\n    {}\n", std::mem::take(&mut self.lines).join("\n    "));
        }
        Some(text + "...\n")
    }

    fn tables(&self) -> String {
        let function = self.function;
        let table = |heading: &str, rows: Vec<String>| {
            let rows: String =
                rows.iter().enumerate().map(|(id, row)| format!("    - {{ id: {id}, {row} }}\n")).collect();
            if rows.is_empty() { rows } else { format!("{heading}:\n{rows}") }
        };
        let object = format!("size: {STACK_OBJECT_BYTES}, alignment: {OBJECT_ALIGN}");
        let entry =
            |&(ty, bits): &(Type, u128)| format!("value: '{ty} {}', alignment: {OBJECT_ALIGN}", constant(ty, bits));
        let jumps =
            |blocks: &Vec<Block>| format!("blocks: [{}]", list(blocks.iter().map(|block| format!("'%bb.{block}'"))));
        let frame = "machineFunctionInfo:\n  scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3'\n  \
                     frameOffsetReg: '$sgpr33'\n  stackPtrOffsetReg: '$sgpr32'\n";
        let calls = function.instructions().any(|found| found.opcode == CALL);
        [
            if function.target.is_amdgpu() { frame.into() } else { String::new() },
            if calls { "frameInfo:\n  adjustsStack: true\n  hasCalls: true\n".into() } else { String::new() },
            table("stack", vec![object; function.stack_objects]),
            table("constants", function.pool.iter().map(entry).collect()),
            table("jumpTable:\n  kind: block-address\n  entries", function.jump_tables.iter().map(jumps).collect()),
        ]
        .concat()
    }

    fn temporary(&mut self, ty: Type) -> Value {
        self.values += 1;
        Value { number: self.values - 1, ty }
    }

    fn parameters(&mut self) -> Option<()> {
        let (mut registers, mut live, start) = (Registers::new(self.function.target), Vec::new(), self.lines.len());
        for parameter in &self.function.parameters {
            let names = registers.take(parameter.value.ty, parameter.uniform)?;
            self.receive(parameter.value, &names);
            live.extend(names);
        }
        self.lines.insert(start, format!("liveins: {}", list(live)));
        Some(())
    }

    fn receive(&mut self, value: Value, registers: &[String]) {
        if let [register] = registers {
            return self.lines.push(format!("{} = COPY {register}", definition(value)));
        }
        let parts: Vec<_> = registers.iter().map(|_| self.temporary(Type::WORD)).collect();
        parts.iter().zip(registers).for_each(|(&part, register)| self.receive(part, std::slice::from_ref(register)));
        self.lines.push(format!("{} = G_MERGE_VALUES {}", definition(value), list(parts.into_iter().map(usage))));
    }

    /// Copies values to their registers, and gives those as implicit operands.
    fn send(&mut self, values: impl Iterator<Item = Value>) -> Option<Vec<String>> {
        let (mut registers, mut implicit) = (Registers::new(self.function.target), Vec::new());
        for value in values {
            let (names, mut parts) = (registers.take(value.ty, false)?, vec![value]);
            if names.len() > 1 {
                parts = names.iter().map(|_| self.temporary(Type::WORD)).collect();
                let results = list(parts.iter().copied().map(definition));
                self.lines.push(format!("{results} = G_UNMERGE_VALUES {}", usage(value)));
            }
            self.lines.extend(names.iter().zip(parts).map(|(name, part)| format!("{name} = COPY {}", usage(part))));
            implicit.extend(names.iter().map(|name| format!("implicit {name}")));
        }
        Some(implicit)
    }

    fn call(&mut self, instruction: &Instruction) -> Option<()> {
        let (target, callee) = (self.function.target, self.operand(&instruction.operands[0])?);
        let sequences = sequences(target);
        let mut call = sequences.call.replace("CALLEE", &callee);
        if call.contains("ADDRESS") {
            let address = self.temporary(Type::pointer(0, 64));
            self.lines.push(format!("{} = G_GLOBAL_VALUE {callee}", definition(address)));
            call = call.replace("ADDRESS", &usage(address));
        }
        self.lines.push(sequences.before_call.into());
        let arguments = self.send(instruction.inputs())?;
        let result = instruction.results.first();
        let returned = result.and_then(|result| Registers::new(target).take(result.ty, false)).unwrap_or_default();
        let defined = returned.iter().map(|name| format!("implicit-def {name}"));
        self.lines.push(list([call].into_iter().chain(arguments).chain(defined)));
        if let Some(&result) = result {
            self.receive(result, &returned);
        }
        self.lines.push(sequences.after_call.into());
        Some(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let Instruction { opcode, results, operands, .. } = instruction;
        match *opcode {
            CALL => self.call(instruction)?,
            RETURN => {
                let returned = list(self.send(instruction.inputs())?);
                self.lines.push(format!("{} {returned}", sequences(self.function.target).ret));
            }
            "G_BRCOND" => {
                self.plain(instruction, opcode, &operands[..2]);
                self.plain(instruction, "G_BR", &operands[2..]);
            }
            "G_BRJT" | "G_BRINDIRECT" => {
                self.plain(instruction, opcode, &operands[..operands.len() - instruction.blocks().count()]);
            }
            // Machine IR does not tell floats from integers.
            "G_BITCAST" if low_level(results[0].ty) == low_level(operands[0].value()?.ty) => {
                self.plain(instruction, "COPY", operands);
            }
            _ if opcode.starts_with('@') => return None,
            _ => self.plain(instruction, opcode, operands),
        }
        Some(())
    }

    fn plain(&mut self, instruction: &Instruction, opcode: &str, operands: &[Operand]) {
        let (results, flags) = (list(instruction.results.iter().copied().map(definition)), words(&instruction.flags));
        let operands = list(operands.iter().filter_map(|operand| self.operand(operand)));
        let memory = list(instruction.accesses.iter().map(|access| memory_operand(access, opcode)));
        let (equals, colons) =
            (if results.is_empty() { "" } else { " = " }, if memory.is_empty() { "" } else { " :: " });
        self.lines.push(format!("{results}{equals}{flags}{opcode} {operands}{colons}{memory}"));
    }

    fn operand(&self, operand: &Operand) -> Option<String> {
        Some(match *operand {
            Operand::Value(value) => usage(value),
            Operand::Constant(ty, bits) => format!("{ty} {}", constant(ty, bits)),
            Operand::Immediate(number) => number.to_string(),
            Operand::IntegerPredicate(name) => format!("intpred({name})"),
            Operand::FloatPredicate(name) => format!("floatpred({name})"),
            Operand::Shuffle(ref lanes) => {
                let lanes = lanes.iter().map(|lane| lane.map_or("undef".into(), |lane| lane.to_string()));
                format!("shufflemask({})", list(lanes))
            }
            Operand::Block(block) => format!("%bb.{block}"),
            Operand::BlockAddress(block) => format!("blockaddress(@f{}, %ir-block.b{block})", self.index),
            Operand::StackObject(number) => format!("%stack.{number}"),
            Operand::JumpTable(number) => format!("%jump-table.{number}"),
            Operand::PoolEntry(number) => format!("%const.{number}"),
            Operand::Symbol(name) => format!("@{name}"),
            Operand::MirOnly(text) => text.into(),
            Operand::IrOnly(_) => return None,
        })
    }
}
