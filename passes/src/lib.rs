//! mirtv's own back-end passes.
//!
//! A pass changes a function only by [`Rewrite`]s. Each is one rule applied once, and comes with two small functions that
//! say what it did, for a validator to compare. This crate knows nothing of what opcodes mean, and never sees the
//! verifier, so that one mistake cannot cancel another.

mod banks;
mod edit;
mod expand;
mod legalize;
mod sample;
mod select;
mod target;
mod types;

use std::ops::ControlFlow;

use mirtv_ir::{Function, Instruction, Module};

pub use sample::Sample;
pub use target::Target;

use edit::Editor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    Legalize,
    Regbank,
    Expand,
    Select,
}

impl Pass {
    pub const ALL: &[Pass] = &[Pass::Legalize, Pass::Regbank, Pass::Select, Pass::Expand];

    /// As `mirtv compile --passes` takes it.
    pub fn name(self) -> &'static str {
        match self {
            Pass::Legalize => "legalize",
            Pass::Regbank => "regbank",
            Pass::Select => "select",
            Pass::Expand => "expand",
        }
    }

    /// Whether the pass exists for a target.
    pub fn runs_on(self, target: &Target) -> bool {
        match self {
            Pass::Legalize => true,
            Pass::Regbank => banks::exists_for(target),
            Pass::Select => target.architecture == target::Architecture::AArch64,
            Pass::Expand => target.architecture == target::Architecture::Arm,
        }
    }
}

/// One rule, applied once.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Rewrite {
    pub rule: &'static str,
    /// The opcode and types that it was applied to, and what was asked of it.
    pub types: String,
    /// Where in the input file the instruction came from.
    pub line: u32,
    /// The instructions that went, and those that came. Both are empty for a step that rewrites the whole function.
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// The step is right if `after` refines `before`. Their instructions' lines are numbered from 1.
    pub before: Function,
    pub after: Function,
}

/// Why a pass did not finish. The function is then left half done.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stop {
    /// No rule applies to what this names.
    Unsupported(String),
    /// The observer asked for it.
    Interrupted,
}

/// Sees each step before the next is taken.
pub type Observer<'o> = dyn FnMut(Rewrite) -> ControlFlow<()> + 'o;

/// Changes what a rule has built, before it is checked. Tests plant faults with it.
#[doc(hidden)]
pub type Tamper = dyn Fn(&str, &mut Vec<Instruction>) + Sync;

#[derive(Clone, Copy)]
pub struct Compiler<'c> {
    target: &'c Target,
    tamper: Option<&'c Tamper>,
    /// To questions about a sample's symbolic immediates.
    answers: Option<&'c edit::Answers>,
}

impl<'c> Compiler<'c> {
    pub fn new(target: &'c Target) -> Self {
        Compiler { target, tamper: None, answers: None }
    }

    #[doc(hidden)]
    pub fn tampering(self, tamper: Option<&'c Tamper>) -> Self {
        Compiler { tamper, ..self }
    }

    /// The step that replaces the instruction on one line by those on others, which `function` also has. Those that are
    /// in another block go on its edge. Tests state wrong steps with it.
    #[doc(hidden)]
    pub fn stated_step(self, module: &Module, mut function: Function, removed: u32, added: &[u32]) -> Option<Rewrite> {
        let (mut at, mut new, mut step) = (None, Vec::new(), None);
        for (id, block) in (0..).map(mirtv_ir::BlockId).zip(&mut function.blocks) {
            new.extend(block.instructions.extract_if(.., |found| added.contains(&found.line)).map(|made| (id, made)));
            at = at.or(block.instructions.iter().position(|found| found.line == removed).map(|place| (id, place)));
        }
        let at = at?;
        let mut observe = |taken| {
            step = Some(taken);
            ControlFlow::Continue(())
        };
        let build = |b: &mut edit::Builder, _: &Instruction| {
            for (block, made) in new {
                if block == at.0 { _ = b.push(made) } else { b.on_edge(block, |b| _ = b.push(made)) }
            }
            Some(())
        };
        Editor::new(self, module, &mut function, &mut observe).rewrite(at, ("stated", &""), build).ok()?;
        step
    }

    pub fn run(self, pass: Pass, module: &Module, function: &mut Function, observe: &mut Observer) -> Result<(), Stop> {
        if !pass.runs_on(self.target) {
            return Err(Stop::Unsupported(format!("the pass {} on this target", pass.name())));
        }
        let mut editor = Editor::new(self, module, function, observe);
        match pass {
            Pass::Legalize => legalize::run(&mut editor),
            Pass::Regbank => banks::run(&mut editor),
            Pass::Select => select::run(&mut editor),
            Pass::Expand => expand::run(&mut editor),
        }
    }
}

/// The name of every rule of every pass.
pub fn rules() -> Vec<&'static str> {
    legalize::rule_names()
        .chain(banks::rule_names())
        .chain(select::rule_names())
        .chain(expand::rule_names())
        .chain([edit::CLEAN_UP])
        .collect()
}

/// The file of mirtv's own source that lists a rule.
pub fn file_of(rule: &str) -> &'static str {
    match () {
        () if legalize::rule_names().any(|name| name == rule) => "passes/src/legalize/mod.rs",
        () if banks::rule_names().any(|name| name == rule) => "passes/src/banks/mod.rs",
        () if select::rule_names().any(|name| name == rule) => "passes/src/select/mod.rs",
        () if expand::rule_names().any(|name| name == rule) => "passes/src/expand/mod.rs",
        () => file!(),
    }
}

/// Functions on which the passes take every rule, at every type that a target asks of it.
pub fn samples() -> Vec<Sample> {
    samples_by_template().into_iter().flatten().collect()
}

/// As [`samples`], with every value of those immediates that have thousands and cannot be symbolic.
pub fn samples_for_every_immediate() -> Vec<Sample> {
    samples_with(true).into_iter().flatten().collect()
}

/// [`samples`] in groups that exercise the same rules, so that a fuzzer can draw evenly.
#[doc(hidden)]
pub fn samples_by_template() -> Vec<Vec<Sample>> {
    samples_with(false)
}

fn samples_with(every_immediate: bool) -> Vec<Vec<Sample>> {
    let by_pass = [legalize::samples(), banks::samples(), select::samples(every_immediate), expand::samples()];
    by_pass.into_iter().flatten().collect()
}
