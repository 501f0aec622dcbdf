//! Small functions from which each rule's obligations are drawn.

use std::ops::ControlFlow;

use mirtv_ir::{File, Function, Module};

use crate::edit::{self, Answers, Editor, FOR_ALL, IMMEDIATE_CLASS};
use crate::legalize::{self, Action};
use crate::{Compiler, Pass, Rewrite, Tamper, Target};

/// A result of an illegal type can send the legalizer round in a circle, on which it takes no new steps.
const MOST_STEPS: usize = 1500;

/// A function for a pass to work on. Registers that nothing defines are its inputs, and unused ones its results.
#[derive(Clone, Debug)]
pub struct Sample {
    pub(crate) target: Target,
    pub(crate) pass: Pass,
    /// A whole file.
    pub(crate) text: String,
    /// What to do to its last instruction, in place of running the pass.
    pub(crate) forced: Option<Action>,
}

/// Every way to fill in a template. The word `OP` is one of `opcodes`. Each of `choices` lists alternatives with `|` between
/// them, and an alternative gives the next of `$0`, `$1` and so on, or several with `;` between them. It may
/// name earlier ones.
pub(crate) fn fill_in(template: &str, opcodes: &str, choices: &[&str]) -> Vec<String> {
    let words = || template.split_inclusive(char::is_whitespace);
    let with = |opcode| {
        words().map(move |word| if word.trim_end() == "OP" { word.replace("OP", opcode) } else { word.into() })
    };
    let mut picks: Vec<Vec<&str>> = vec![Vec::new()];
    for choice in choices {
        let extended = |earlier: &Vec<_>, values| earlier.iter().copied().chain(str::split(values, ';')).collect();
        picks = picks.iter().flat_map(|earlier| choice.split('|').map(|values| extended(earlier, values))).collect();
    }
    let fill = |text: String, values: &Vec<&str>| {
        values.iter().enumerate().rfold(text, |text, (number, value)| text.replace(&format!("${number}"), value.trim()))
    };
    opcodes
        .split_whitespace()
        .flat_map(|opcode| picks.iter().map(move |values| fill(with(opcode).collect(), values)))
        .collect()
}

impl Sample {
    /// `body` is instructions and labels, a line for each. `header` is further YAML, or empty. `EVERY` in place
    /// of an immediate makes it symbolic.
    pub(crate) fn new(target: &Target, pass: Pass, header: &str, body: &str) -> Sample {
        let first = if body.trim_start().starts_with("bb.") { "" } else { "  bb.0:\n" };
        let body = body.replace("EVERY", &format!("%every:{IMMEDIATE_CLASS}(s64)"));
        let lines: String = body.lines().map(|line| format!("  {}\n", line.trim())).collect();
        let text = format!("---\nname: sample\n{header}\nbody: |\n{first}{lines}...\n");
        Sample { target: target.clone(), pass, text, forced: None }
    }

    pub fn target(&self) -> &Target {
        &self.target
    }

    #[doc(hidden)]
    pub fn pass(&self) -> Pass {
        self.pass
    }

    /// The steps that the pass takes on it, as far as it gets, and the module that they belong to.
    pub fn steps(&self) -> (Module, Vec<Rewrite>) {
        self.tampered_steps(None)
    }

    #[doc(hidden)]
    pub fn tampered_steps(&self, tamper: Option<&Tamper>) -> (Module, Vec<Rewrite>) {
        let (module, function) = self.parsed();
        let steps = self.steps_on(&module, &function, tamper);
        (module, steps)
    }

    /// The function, with its inputs and outputs.
    #[doc(hidden)]
    pub fn parsed(&self) -> (Module, Function) {
        let parsed = File::parse_for(&self.text, Some(&self.target.triple))
            .and_then(|file| Ok((file.functions[0].parse(&file.module)?, file.module)));
        let (mut function, module) = parsed.unwrap_or_else(|error| panic!("{error} in the sample\n{}", self.text));
        edit::connect(&mut function);
        (module, function)
    }

    /// The steps on a function that is like the sample's own.
    #[doc(hidden)]
    pub fn steps_on(&self, module: &Module, function: &Function, tamper: Option<&Tamper>) -> Vec<Rewrite> {
        let (answers, mut steps) = (Answers::default(), Vec::new());
        let compiler = Compiler { answers: Some(&answers), ..Compiler::new(&self.target).tampering(tamper) };
        let is_symbolic = self.text.contains(IMMEDIATE_CLASS);
        let mut observe = |step: Rewrite| {
            // What a symbolic immediate is computed from is only in the step that computes it.
            steps.extend((!is_symbolic || step.types.ends_with(FOR_ALL)).then_some(step));
            if steps.len() < MOST_STEPS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        };
        loop {
            let function = &mut function.clone();
            // An input of an illegal type can never be made legal, so a pass may well stop short.
            let _ = match self.forced {
                Some(action) => legalize::force(&mut Editor::new(compiler, module, function, &mut observe), action),
                None => compiler.run(self.pass, module, function, &mut observe),
            };
            if !answers.advance() {
                return steps;
            }
        }
    }
}
