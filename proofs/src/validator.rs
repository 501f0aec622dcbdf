//! Proving steps.

use std::ops::ControlFlow;
use std::sync::{Mutex, PoisonError};

use mirtv_ir::{Function, Module};
use mirtv_passes::{Compiler, Pass, Rewrite, Stop, Tamper, Target};
use mirtv_verifier::{Input, Options, Outcome, Verdict, Verifier};
use rustc_hash::FxHashSet;

/// Share one between threads and across the functions of one module: it remembers the steps that it has proved.
pub struct Validator<'t> {
    target: Target,
    verifier: Verifier,
    proved: Mutex<FxHashSet<String>>,
    tamper: Option<&'t Tamper>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// If the passes did not finish, the input marked `failedISel`.
    pub function: Function,
    /// Covers all the steps.
    pub verdict: Verdict,
    /// The step that the verdict is about, unless it is `Proved` or the passes gave up.
    pub culprit: Option<Rewrite>,
    pub steps: usize,
}

/// What a step comes to, apart from the name of its function. Two steps with the same text have the same verdict.
pub(crate) fn text_of(module: &Module, step: &Rewrite) -> String {
    let global = module.globals.get(&step.before.name).map(|global| (&global.attributes, &global.calling_convention));
    let [before, after] = [&step.before, &step.after].map(|function| function.display(module).to_string());
    let [before, after] = [&before, &after].map(|text| text.splitn(3, '\n').last().unwrap_or_default());
    format!("{global:?}{before}{after}")
}

impl<'t> Validator<'t> {
    /// The target overrides that of `options`.
    pub fn new(target: &Target, mut options: Options) -> Self {
        (options.triple, options.cpu, options.features) =
            (Some(target.triple.clone()), target.cpu.clone(), target.features.clone());
        Validator { target: target.clone(), verifier: Verifier::new(options), proved: Mutex::default(), tamper: None }
    }

    #[doc(hidden)]
    pub fn tampering(self, tamper: &'t Tamper) -> Self {
        Validator { tamper: Some(tamper), ..self }
    }

    pub fn check(&self, module: &Module, step: &Rewrite) -> Outcome {
        self.verifier.verify(Input::new(module, &step.before), Input::new(module, &step.after))
    }

    /// See [`Verifier::certificate`].
    pub fn certificate(&self, module: &Module, step: &Rewrite) -> Option<String> {
        self.verifier.certificate(Input::new(module, &step.before), Input::new(module, &step.after))
    }

    fn recall_or_check(&self, module: &Module, step: &Rewrite) -> Verdict {
        let (text, proved) = (text_of(module, step), || self.proved.lock().unwrap_or_else(PoisonError::into_inner));
        if proved().contains(&text) {
            return Verdict::Proved { vacuous: None };
        }
        let verdict = self.check(module, step).verdict;
        // A whole function does not come again.
        if matches!(verdict, Verdict::Proved { .. }) && !step.removed.is_empty() {
            proved().insert(text);
        }
        verdict
    }

    /// Runs `passes` in order, proves each step as it is taken, and shows it to `trace`. A step that is refuted ends
    /// the run. One that is undecided does not, but the verdict is then that step's.
    pub fn compile(
        &self,
        passes: &[Pass],
        module: &Module,
        input: &Function,
        mut trace: impl FnMut(&Rewrite, &Verdict),
    ) -> Compiled {
        let (verdict, function) = (Verdict::Proved { vacuous: None }, input.clone());
        let mut compiled = Compiled { function: Function::default(), verdict, culprit: None, steps: 0 };
        if input.failed_isel {
            return Compiled { function, verdict: Verdict::Skipped, ..compiled };
        }
        let mut observe = |step: Rewrite| {
            let verdict = self.recall_or_check(module, &step);
            trace(&step, &verdict);
            compiled.steps += 1;
            let is_fatal = matches!(verdict, Verdict::Refuted(_) | Verdict::Error { .. });
            if is_fatal || compiled.culprit.is_none() && !matches!(verdict, Verdict::Proved { .. }) {
                (compiled.verdict, compiled.culprit) = (verdict, Some(step));
            }
            if is_fatal { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let (compiler, mut function) = (Compiler::new(&self.target).tampering(self.tamper), function);
        let stop = passes.iter().try_for_each(|&pass| compiler.run(pass, module, &mut function, &mut observe)).err();
        if stop.is_some() {
            function = input.clone();
            function.failed_isel = true;
        }
        if let Some(Stop::Unsupported(what)) = stop {
            (compiled.verdict, compiled.culprit) = (Verdict::Unsupported(what), None);
        }
        Compiled { function, ..compiled }
    }
}
