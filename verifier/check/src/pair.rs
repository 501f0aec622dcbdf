//! A function before and after a pass, ready to be run.

use mirtv_ir::{Function, Name, Operand, Symbol, UNREAD};
use mirtv_machine::free_bits::{FlagTests, FreeBits};
use mirtv_machine::{Fault, Input, Located, Model, Placement, Platform, Program, Side, names_virtual_registers};

use crate::{licences, observe, rules, wellformed};

pub struct Pair<'m> {
    programs: [Program<'m>; 2],
    /// Why no difference between the two can be taken for a fault.
    pub doubt: Option<&'static str>,
}

fn names_clash(program: &Program) -> bool {
    let is_named = |name: &Name| {
        let mut operands = program.function.instructions().flat_map(|found| &found.operands);
        operands.any(|it| matches!(it, Operand::Symbol(it) if it.symbol == Symbol::Global(name.clone())))
    };
    program.module.clashes.iter().any(|name| *name == program.function.name || is_named(name))
}

/// What puts the pair beyond the model, if anything does.
fn obstacle(before: &Program, after: &Program) -> Option<&'static str> {
    let lanes = |program: &Program| program.wave.as_ref().map(|wave| wave.size);
    let saves_more = || after.saved_registers().len() > before.saved_registers().len();
    let needs_frame = || names_virtual_registers(before.function) || !after.function.stack.is_empty() || saves_more();
    Some(match () {
        _ if lanes(before) != lanes(after) => "a change of the wave's size",
        _ if [before, after].into_iter().any(names_clash) => "a name that two globals have",
        _ if before.attribute(UNREAD).or(after.attribute(UNREAD)).is_some() => UNREAD,
        _ if before.placement.layout.is_none() && !before.unsaved.is_empty() && after.has_prologue() => {
            "the insertion of a prologue"
        }
        _ if before.function.blocks.iter().flat_map(|block| &block.attributes.0).any(|it| it == "ehfunclet-entry") => {
            "funclets"
        }
        _ if before.attribute("naked").is_some() && needs_frame() => "a naked function that may need a frame",
        _ if before.calling_convention() == "ghccc" && saves_more() => {
            "a ghccc function that may need to save a register"
        }
        _ if before.allocated && before.convention.kept.is_none() => "a calling convention that saves more registers",
        _ => {
            return before.hidden_unwinding().or(after.hidden_unwinding()).or(before.model.isa.obstacle(before, after));
        }
    })
}

impl<'m> Pair<'m> {
    pub fn new(
        inputs: [Input<'m>; 2],
        model: &'m Model,
        platform: Platform<'m>,
        place: fn(&Program<'m>, &'m Function) -> Placement,
    ) -> Result<Self, Located> {
        let mut before = Program::new(Side::Before, inputs[0], model, platform);
        let mut after = Program::new(Side::After, inputs[1], model, platform);
        (after.is_translation, after.is_typed) = (before.is_translation, before.is_typed);
        (before.is_after_selection, after.is_after_selection) =
            (!before.has_generic_opcodes, !before.has_generic_opcodes);
        let placement = place(&before, after.function);
        before.allocated |= placement.layout.is_some();
        after.allocated = before.allocated;
        before.placement = placement;
        wellformed::check(&before)?;
        wellformed::check(&after)?;
        if !before.is_translation {
            before.loose_registers = observe::loose_registers(&before);
            observe::forgive_dead_code(&mut before, &after);
        }
        after.loose_registers = before.loose_registers.clone();
        let sunk = observe::sunk_values(&before, &after);
        before.unsaved = observe::unsaved_registers(&before);
        after.unsaved = before.unsaved.clone();
        if after.saves_scalars() && !after.has_prologue() {
            let scalars = after.kept_scalars();
            for program in [&mut before, &mut after] {
                program.unsaved.retain(|name| !scalars.contains(name));
                program
                    .unsaved
                    .extend(scalars.iter().filter(|_| !program.saves_scalars()).cloned().collect::<Vec<_>>());
                program.saved_scalars = scalars.clone();
            }
        }
        if let Some(what) = obstacle(&before, &after) {
            let fault = Fault::Unsupported(what.into());
            return Err(Located { fault, side: Side::After, line: inputs[1].function.line });
        }
        rules::check_placement([&before, &after])?;
        rules::check_kept([&before, &after])?;
        rules::check_frames([&before, &after])?;
        [before.free_bits, after.free_bits] = [&before, &after].map(|program| FreeBits::of(program, [&before, &after]));
        let mut pair = Pair { doubt: licences::doubt([&before, &after]), programs: [before, after] };
        pair.read_alike(&sunk);
        Ok(pair)
    }

    /// Makes the output's register of each pair be read as the input's is.
    fn read_alike(&mut self, partners: &[[mirtv_ir::VReg; 2]]) {
        let [before, after] = &mut self.programs;
        after
            .seen_as
            .extend(partners.iter().filter_map(|&[ours, theirs]| Some((theirs, observe::seen_as(before, ours)?))));
    }

    /// The input, then the output.
    pub fn programs(&self) -> &[Program<'m>; 2] {
        &self.programs
    }

    /// Reads both sides as if they had no flags that make poison.
    pub fn ignore_flags(&mut self) {
        for program in &mut self.programs {
            program.unflagged = program.function.instructions().map(|found| (found.line, FlagTests::All)).collect();
        }
    }

    /// As [`Pair::ignore_flags`], but each side keeps those that it cannot make false. Gives whether the input has others.
    pub fn ignore_false_flags(&mut self) -> bool {
        let has_any = !self.programs[0].free_bits.false_flags.is_empty() && !self.programs[0].function.is_llvm_ir();
        if has_any {
            self.programs.iter_mut().for_each(|program| program.unflagged = program.free_bits.false_flags.clone());
        }
        has_any
    }

    /// Reads `nsw` on the target opcodes of both sides as poison. That is for finding counterexamples, and not proofs.
    pub fn execute_promises(&mut self, executes: bool) {
        self.programs.iter_mut().for_each(|program| program.executes_promises = executes);
    }

    /// For a pair that shows nothing else: looks at the values that the input leaves unused. Gives whether any are.
    pub fn observe_unused_values(&mut self) -> bool {
        if self.programs[0].is_translation {
            return false;
        }
        let unused = observe::loose_values(&self.programs[0], &self.programs[1]);
        self.read_alike(&unused);
        let [before, after] = &mut self.programs;
        (before.loose_values, after.loose_values) = unused.into_iter().map(|[ours, theirs]| (ours, theirs)).unzip();
        // Registers that are numbered in order of appearance on both sides may have been numbered afresh.
        let in_order = |program: &Program| {
            program.definitions.iter().flatten().is_sorted() && program.definitions.iter().all(Option::is_some)
        };
        let count = |program: &Program| program.definitions.len();
        if in_order(after) && count(after) != count(before) {
            self.doubt = Some("nothing is observable, and the unused values cannot be paired with confidence");
        }
        !before.loose_values.is_empty()
    }
}
