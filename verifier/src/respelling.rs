//! The functions of a pair, as they are run.

use mirtv_check::outlining::{self, Inlined};
use mirtv_check::rules;
use mirtv_ir::Function;
use mirtv_llvm_ir::{Lowered, Refusal};
use mirtv_machine::{Fault, Input, Located, Model, Platform, Program, Side, Untimed, names_virtual_registers};

use crate::Verdict;

#[derive(Default)]
pub struct Respelled {
    /// Each in generic opcodes if it was LLVM IR, with no debug instructions, with outlined code inlined and in its
    /// target's canonical spelling, if it is not so already.
    pub functions: [Option<Function>; 2],
    pub doubt: Option<&'static str>,
    /// What is wrong with the output's waits, which are not in those functions.
    pub mistiming: Option<Located>,
    /// The pass seems to have changed nothing else.
    pub is_only_timed: bool,
    /// For an input that was LLVM IR, the line of each instruction.
    lines: Option<Vec<u32>>,
}

pub fn respell(model: &Model, inputs: [Input; 2], platform: Platform) -> Result<Respelled, Located> {
    if inputs[1].function.is_llvm_ir() {
        return Err(Located {
            fault: Fault::Unsupported("an output that is LLVM IR".into()),
            side: Side::After,
            line: 0,
        });
    }
    let functions = inputs.map(|input| input.function.without_debug_instructions());
    let mut respelled = Respelled { functions, ..Respelled::default() };
    if let Some(definition) = &inputs[0].function.definition.0 {
        let Lowered { function, lines, doubt, is_rewritten } =
            mirtv_llvm_ir::lower(definition, inputs, model, platform).map_err(|Refusal { fault, line }| Located {
                fault,
                side: Side::Before,
                line,
            })?;
        (respelled.functions[0], respelled.lines, respelled.doubt) = (Some(function), Some(lines), doubt);
        if is_rewritten {
            forget_values(respelled.functions[1].get_or_insert_with(|| inputs[1].function.clone()));
        }
    }
    respelled.untime(model, inputs, platform);
    let current = [0, 1].map(|side| respelled.functions[side].as_ref().unwrap_or(inputs[side].function));
    for (side, spelt) in model.isa.spell_out_selection(current).into_iter().enumerate() {
        respelled.functions[side] = spelt.or(respelled.functions[side].take());
    }
    let function = |side: usize| respelled.functions[side].as_ref().unwrap_or(inputs[side].function);
    let plain_inputs = [0, 1].map(|side| Input { function: function(side), ..inputs[side] });
    if let Some(Inlined { functions, doubt }) = outlining::inline(plain_inputs, model)? {
        return Ok(Respelled { functions: functions.map(Some), doubt: doubt.or(respelled.doubt), ..respelled });
    }
    let canonical = [0, 1].map(|side| model.isa.wave()?.canonical(function(side), function(1)));
    let ([first, second], [plain_first, plain_second]) = (canonical, respelled.functions);
    Ok(Respelled { functions: [first.or(plain_first), second.or(plain_second)], ..respelled })
}

/// Drops what the memory operands say of values of LLVM IR, where that is other IR than the input.
fn forget_values(function: &mut Function) {
    let instructions = function.blocks.iter_mut().flat_map(|block| &mut block.instructions);
    for operand in instructions.flat_map(|instruction| &mut instruction.memory) {
        operand.spelling.0.pointer.take_if(|pointer| pointer.starts_with(['%', '`']));
    }
}

impl Respelled {
    fn untime(&mut self, model: &Model, inputs: [Input; 2], platform: Platform) {
        let function = |side: usize| self.functions[side].as_ref().unwrap_or(inputs[side].function);
        if model.isa.wave().is_none() || names_virtual_registers(function(1)) {
            return;
        }
        let alone = |side: usize| Program::alone(Input { function: function(side), ..inputs[side] }, model, platform);
        let Untimed { functions, breaches, doubt, is_all } =
            model.isa.untime([&alone(0), &alone(1)], inputs.map(|input| input.phase));
        for (own, untimed) in self.functions.iter_mut().zip(functions) {
            *own = untimed.or(own.take());
        }
        self.mistiming = rules::check_timing(&breaches).err();
        (self.doubt, self.is_only_timed) = (self.doubt.or(doubt), is_all);
    }

    /// Makes a verdict speak of the lines of the input's file.
    pub fn restore_lines(&self, verdict: &mut Verdict) {
        let Some(lines) = &self.lines else { return };
        let restore = |line: &mut u32| *line = lines.get(line.saturating_sub(1) as usize).copied().unwrap_or(0);
        match verdict {
            Verdict::Refuted(refutation) => {
                refutation
                    .before
                    .iter_mut()
                    .chain(&mut refutation.executed[0])
                    .for_each(|site| restore(&mut site.line));
                // A line shows the last thing that it computes.
                refutation.executed[0].sort_by_key(|site| (site.line, site.value.is_some()));
            }
            Verdict::Error { line: Some(line), .. } => restore(line),
            _ => {}
        }
    }
}
