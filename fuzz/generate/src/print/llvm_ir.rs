//! LLVM IR. Intrinsics are neither declared nor given their types' suffixes, which LLVM 20 and later work out.

use std::collections::HashMap;

use super::{calling_convention, common_target, constant, list, preamble, words};
use crate::convention::callees;
use crate::program::{CALL, Instruction, OBJECT_ALIGN, Operand, RETURN, STACK_OBJECT_BYTES, Type, Value};
use crate::{Function, table};

/// A module in which the functions are `f0`, `f1` and so on.
///
/// `None` if there are no functions, their targets differ, or one has something that only Machine IR can say.
pub fn llvm_ir(functions: &[Function]) -> Option<String> {
    let target = common_target(functions)?;
    let mut lines = preamble(target);
    lines.extend(callees(target).map(|callee| {
        let (result, parameters) =
            (returned(callee.result.as_slice()), list(callee.parameters.iter().map(Type::to_string)));
        format!("declare {}{result} @{}({parameters})", calling_convention(target), callee.name)
    }));
    for (index, function) in functions.iter().enumerate() {
        lines.push(Printer { function, literals: HashMap::new(), lines: Vec::new() }.function(index)?);
    }
    Some(lines.join("\n"))
}

/// The type of an instruction with these results.
fn returned(types: &[Type]) -> String {
    match types {
        [] => "void".into(),
        [ty] => ty.to_string(),
        _ => format!("{{{}}}", list(types.iter().map(Type::to_string))),
    }
}

struct Printer<'f> {
    function: &'f Function,
    /// By number, the values that IR writes in place and has no instruction for.
    literals: HashMap<usize, String>,
    lines: Vec<String>,
}

impl Printer<'_> {
    fn function(mut self, index: usize) -> Option<String> {
        let function = self.function;
        let parameters = list(function.parameters.iter().map(|parameter| {
            format!(
                "{} {}{}",
                parameter.value.ty,
                if parameter.uniform { "inreg " } else { "" },
                self.name(parameter.value)
            )
        }));
        let convention = calling_convention(function.target);
        let mut text = format!("define {convention}{} @f{index}({parameters}) #0 {{\n", function.result);
        let space = if function.target.is_amdgpu() { ", addrspace(5)" } else { "" };
        let object = |number| format!("%s{number} = alloca [{STACK_OBJECT_BYTES} x i8], align {OBJECT_ALIGN}{space}");
        self.lines.extend((0..function.stack_objects).map(object));
        for instruction in function.instructions() {
            if let Some(literal) = self.literal(instruction) {
                self.literals.insert(instruction.results[0].number, literal);
            }
        }
        for (number, block) in function.blocks.iter().enumerate() {
            block.iter().try_for_each(|instruction| self.instruction(instruction))?;
            text += &format!("b{number}:\n  {}\n", std::mem::take(&mut self.lines).join("\n  "));
        }
        Some(text + "}\n")
    }

    fn literal(&self, instruction: &Instruction) -> Option<String> {
        let is_literal = |value: Value| self.literals.contains_key(&value.number);
        Some(match (instruction.opcode, instruction.operands.first()?) {
            (_, &Operand::Constant(ty, bits)) => constant(ty, bits),
            (_, Operand::StackObject(number)) => format!("%s{number}"),
            ("G_GLOBAL_VALUE", Operand::Symbol(name)) => format!("@{name}"),
            // A switch has no use for it.
            ("G_JUMP_TABLE", _) => "poison".into(),
            ("G_BUILD_VECTOR", _) if instruction.inputs().all(is_literal) => {
                format!("<{}>", list(instruction.inputs().map(|lane| self.typed(lane))))
            }
            _ => return None,
        })
    }

    fn name(&self, value: Value) -> String {
        self.literals.get(&value.number).cloned().unwrap_or_else(|| format!("%v{}", value.number))
    }

    fn typed(&self, value: Value) -> String {
        format!("{} {}", value.ty, self.name(value))
    }

    fn operand(&self, operand: &Operand) -> Option<String> {
        Some(match *operand {
            Operand::Value(value) => self.typed(value),
            Operand::Immediate(number) => format!("i32 {number}"),
            Operand::Shuffle(ref lanes) => {
                let each = lanes.iter().map(|lane| lane.map_or("i32 poison".into(), |lane| format!("i32 {lane}")));
                format!("<{} x i32> <{}>", lanes.len(), list(each))
            }
            Operand::Block(block) => format!("label %b{block}"),
            Operand::IrOnly(text) => text.into(),
            _ => return None,
        })
    }

    fn instruction(&mut self, instruction: &Instruction) -> Option<()> {
        let results = &instruction.results[..];
        if results.first().is_some_and(|result| self.literals.contains_key(&result.number)) {
            return Some(());
        }
        if instruction.opcode == "G_BUILD_VECTOR" {
            self.build_vector(results[0], instruction.inputs());
            return Some(());
        }
        let ty = returned(&results.iter().map(|result| result.ty).collect::<Vec<_>>());
        let all = list(instruction.operands.iter().filter_map(|operand| self.operand(operand)));
        let text = self.control(instruction, &ty, &all).or_else(|| self.operation(instruction, &ty, &all))?;
        match results {
            [] => self.lines.push(text),
            [result] => self.lines.push(format!("%v{} = {text}", result.number)),
            [first, ..] => {
                let whole = format!("%all{}", first.number);
                self.lines.push(format!("{whole} = {text}"));
                let part =
                    |(at, result): (usize, &Value)| format!("%v{} = extractvalue {ty} {whole}, {at}", result.number);
                self.lines.extend(results.iter().enumerate().map(part));
            }
        }
        Some(())
    }

    fn build_vector(&mut self, vector: Value, lanes: impl Iterator<Item = Value>) {
        let mut so_far = "poison".to_owned();
        for (at, lane) in (0..).zip(lanes) {
            let name = if at + 1 == vector.ty.lanes { self.name(vector) } else { format!("%v{}.{at}", vector.number) };
            self.lines.push(format!("{name} = insertelement {} {so_far}, {}, i32 {at}", vector.ty, self.typed(lane)));
            so_far = name;
        }
    }

    /// `ty` is the type of the instruction's result, and `all` lists its operands with their types.
    fn control(&self, instruction: &Instruction, ty: &str, all: &str) -> Option<String> {
        Some(match (instruction.opcode, instruction.operands.first()?) {
            (RETURN, _) => format!("ret {all}"),
            (CALL, Operand::Symbol(name)) => {
                format!("call {}{ty} @{name}({all})", calling_convention(self.function.target))
            }
            ("G_BR" | "G_BRCOND", _) => format!("br {all}"),
            ("G_PHI", _) => {
                let incoming = instruction.inputs().zip(instruction.blocks());
                format!(
                    "phi {ty} {}",
                    list(incoming.map(|(value, block)| format!("[{}, %b{block}]", self.name(value))))
                )
            }
            ("G_BRJT", _) => {
                let (index, default) = (instruction.inputs().last()?, instruction.blocks().last()?);
                let case = |(at, block)| format!(" {} {at}, label %b{block}", index.ty);
                let cases: String = instruction.blocks().enumerate().map(case).collect();
                format!("switch {}, label %b{default} [{cases} ]", self.typed(index))
            }
            _ => return None,
        })
    }

    fn operation(&self, instruction: &Instruction, ty: &str, all: &str) -> Option<String> {
        let (spelling, flags) = (table::spelling(instruction.opcode)?, words(&instruction.flags));
        if let Some(intrinsic) = spelling.strip_prefix('@') {
            return Some(format!("call {flags}{ty} @llvm.{intrinsic}({all})"));
        }
        if let Some(access) = instruction.accesses.first() {
            let (ordering, align) = (access.ordering.unwrap_or_default(), access.align);
            let volatile = if access.volatile { "volatile " } else { "" };
            let atomic = if access.ordering.is_some() { "atomic " } else { "" };
            return Some(match spelling {
                "load" => format!("load {atomic}{volatile}{ty}, {all} {ordering}, align {align}"),
                "store" => format!("store {atomic}{volatile}{all} {ordering}, align {align}"),
                "cmpxchg" => format!("cmpxchg {all} {ordering} monotonic, align {align}"),
                _ => format!("atomicrmw {spelling} {all} {ordering}, align {align}"),
            });
        }
        let inputs: Vec<_> = instruction.inputs().collect();
        Some(match (spelling, &instruction.operands[0], &inputs[..]) {
            ("getelementptr", ..) => format!("getelementptr {flags}i8, {all}"),
            ("fneg" | "freeze" | "extractelement" | "shufflevector", ..) => format!("{spelling} {flags}{all}"),
            (_, Operand::IntegerPredicate(name) | Operand::FloatPredicate(name), &[left, right]) => {
                format!("{spelling} {flags}{name} {}, {}", self.typed(left), self.name(right))
            }
            (_, _, [_]) => format!("{spelling} {flags}{all} to {ty}"),
            (_, _, &[left, right]) => format!("{spelling} {flags}{}, {}", self.typed(left), self.name(right)),
            _ => format!("{spelling} {flags}{all}"),
        })
    }
}
