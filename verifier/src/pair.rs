//! A function before and after a pass, ready to be run.

use crate::machine::{Fault, Located, Program, Side};
use crate::semantics::Model;
use crate::{Input, Options, licences, observe, scope, wellformed};

pub struct Pair<'m> {
    programs: [Program<'m>; 2],
    /// Why no difference between the two can be taken for a fault.
    pub doubt: Option<&'static str>,
}

impl<'m> Pair<'m> {
    pub fn new(inputs: [Input<'m>; 2], model: &'m Model, options: &'m Options) -> Result<Self, Located> {
        let mut source = Program::new(Side::Source, inputs[0], model, options);
        let mut target = Program::new(Side::Target, inputs[1], model, options);
        target.allocated = source.allocated;
        wellformed::check(&target, wellformed::check(&source, true)?)?;
        source.loose_registers = observe::loose_registers(&source);
        target.loose_registers = source.loose_registers.clone();
        let sunk = observe::sunk_values(&source, &target);
        source.unsaved = observe::unsaved_registers(&source);
        if let Some(what) = scope::obstacle(&source, &target) {
            let fault = Fault::Unsupported(what.into());
            return Err(Located { fault, side: Side::Target, line: inputs[1].function.line });
        }
        let mut pair = Pair { doubt: licences::doubt([&source, &target]), programs: [source, target] };
        pair.read_alike(&sunk);
        Ok(pair)
    }

    /// Makes the target's register of each pair be read as the source's is.
    fn read_alike(&mut self, partners: &[[mirtv_ir::VReg; 2]]) {
        let [source, target] = &mut self.programs;
        target
            .seen_as
            .extend(partners.iter().filter_map(|&[ours, theirs]| Some((theirs, observe::seen_as(source, ours)?))));
    }

    /// The source, then the target.
    pub fn programs(&self) -> &[Program<'m>; 2] {
        &self.programs
    }

    /// For a pair that shows nothing else: looks at the values that the source leaves unused. Gives whether any are.
    pub fn observe_unused_values(&mut self) -> bool {
        let unused = observe::loose_values(&self.programs[0], &self.programs[1]);
        self.read_alike(&unused);
        let [source, target] = &mut self.programs;
        (source.loose_values, target.loose_values) = unused.into_iter().map(|[ours, theirs]| (ours, theirs)).unzip();
        // Registers that are numbered in order of appearance on both sides may have been numbered afresh.
        let in_order = |program: &Program| {
            program.definitions.iter().flatten().is_sorted() && program.definitions.iter().all(Option::is_some)
        };
        let count = |program: &Program| program.definitions.len();
        if in_order(target) && count(target) != count(source) {
            self.doubt = Some("nothing is observable, and the unused values cannot be paired with confidence");
        }
        !source.loose_values.is_empty()
    }
}
