//! A correct output is edited. If running it shows a difference, the verifier must not prove it.

use std::fmt;
use std::ops::ControlFlow;

use arbitrary::Unstructured;
use mirtv_fuzz::Target;
use mirtv_ir::Function;
use mirtv_passes::Compiler;
use mirtv_verifier::Input;
use mirtv_verifier::self_check::{Audit, audit, damage};

use crate::subject::{Subject, below, verifier_for};
use crate::{Case, Finding};

/// A larger output would not be proved in time, edited or not.
const MOST_STEPS: usize = 150;

pub struct Edited {
    subject: Subject,
    output: Function,
}

/// What the first `count` passes make of it. One that stops short leaves a function that is still correct.
fn compiled(subject: &Subject, count: usize) -> Function {
    let (compiler, mut output, mut steps) = (Compiler::new(&subject.target), subject.function.clone(), 0..MOST_STEPS);
    let mut observe = |_| steps.next().map_or(ControlFlow::Break(()), |_| ControlFlow::Continue(()));
    let mut passes = subject.passes.iter().take(count);
    _ = passes.try_for_each(|&pass| compiler.run(pass, &subject.module, &mut output, &mut observe));
    output
}

impl Edited {
    pub fn generate(bytes: &mut Unstructured) -> Edited {
        let (target, passes) = (Target::ALL[below(bytes, Target::ALL.len())], below(bytes, 4));
        let (keeps_valid, edit): (bool, [u8; 12]) = bytes.arbitrary().unwrap_or_default();
        let subject = Subject::generate(target, bytes);
        let mut output = compiled(&subject, passes);
        // The edit need not leave it legal.
        let is_legal = std::mem::take(&mut output.legalized);
        let may_insert = output.vregs.iter().all(|info| info.class.is_none());
        output.legalized = !may_insert;
        if !(keeps_valid && mirtv_fuzz::mutate(&mut output, &mut Unstructured::new(&edit))) {
            let mut seeds = edit.as_chunks().0.iter().map(|&seed| u16::from_le_bytes(seed).into());
            seeds.find_map(|seed| damage(&mut output, seed));
        }
        output.legalized = is_legal;
        Edited { subject, output }
    }
}

impl fmt::Display for Edited {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [before, after] =
            [&self.subject.function, &self.output].map(|function| self.subject.print(std::slice::from_ref(function)));
        write!(f, "# before.mir\n{before}# after.mir\n{after}")
    }
}

impl Case for Edited {
    fn check(&self) -> Finding {
        let Subject { target, module, function, .. } = &self.subject;
        match audit(&verifier_for(target), Input::new(module, function), Input::new(module, &self.output)) {
            Audit::NotProved => Ok("the edited output is not proved".into()),
            Audit::Proved => Ok("the edited output is proved, and no run shows a difference".into()),
            Audit::FalseProof(seed, kind) => {
                Err(format!("a false proof: the random input with seed {seed} shows a difference of kind {kind:?}"))
            }
        }
    }
}
