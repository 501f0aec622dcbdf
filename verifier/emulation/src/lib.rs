//! Compares the meanings of opcodes with what QEMU does.
//!
//! Every row of the opcode table that has a [`Check::Form`] takes part. A [`Host`] turns the form into a small
//! function of Machine IR with some choice of operands. llc finishes compiling that function, so pseudos are expanded
//! by LLVM, and a harness runs it under QEMU on each of several states. The same text is run on the same states by our
//! own meanings, and every register and byte of scratch memory must end the same.
//!
//! `cargo test` runs a few cases of each opcode. `MIRTV_EMULATE` asks for many: of `all` opcodes, or of those whose
//! names begin with one of its comma-separated words. `MIRTV_SEED` changes the cases.

pub mod interpreter;
pub mod state;
pub mod toolchain;
pub mod trial;

use std::collections::BTreeMap;
use std::env;

use fastrand::Rng;
use mirtv_ir::Name;
use mirtv_machine::{Check, Model};

use self::state::{Layout, State};
use self::trial::{Snippet, Trial};

/// How many functions one run of llc and of QEMU takes.
const BATCH: usize = 2048;

/// All that the comparison knows about an architecture.
pub trait Host {
    fn triple(&self) -> &'static str;

    fn model(&self) -> Model;

    /// What makes llc finish compiling a snippet.
    fn llc_flags(&self) -> &'static [&'static str];

    /// The emulator's program and its flags.
    fn emulator(&self) -> &'static [&'static str];

    /// The registers that a [`State`] holds, in the order of its record.
    fn registers(&self) -> Vec<String>;

    /// Assembly for a program that reads records, runs the function that each names, and writes them back. It has
    /// `record`, which is [`state::RECORD`], `record_size`, and `functions`, a table of addresses.
    fn harness(&self) -> String;

    /// Chooses operands for an opcode. `None` if the form is in another host's notation.
    fn snippet(&self, opcode: &str, form: &str, rng: &mut Rng) -> Option<Snippet>;
}

#[derive(Clone, Copy)]
pub struct Effort {
    pub seed: u64,
    /// For each opcode.
    pub operand_choices: usize,
    /// For each choice of operands.
    pub states: usize,
}

pub const SAMPLE: Effort = Effort { seed: 0, operand_choices: 2, states: 12 };
pub const THOROUGH: Effort = Effort { seed: 0, operand_choices: 64, states: 32 };

#[derive(Default)]
pub struct Report {
    pub opcodes: usize,
    pub cases: usize,
    /// The first thing that went wrong with each opcode.
    pub failures: BTreeMap<Name, String>,
}

pub struct Comparison<'c> {
    host: &'c dyn Host,
    model: &'c Model,
    layout: Layout,
}

impl<'c> Comparison<'c> {
    pub fn new(host: &'c dyn Host, model: &'c Model) -> Self {
        Comparison { host, model, layout: Layout::new(model, host.registers()) }
    }

    pub fn run(&self, wanted: impl Fn(&str) -> bool, effort: Effort) -> Report {
        let rows = self.model.table.iter().filter(|(name, _)| wanted(name));
        let forms: BTreeMap<&Name, &str> = rows
            .filter_map(|(name, row)| if let Check::Form(form) = &row.check { Some((name, &**form)) } else { None })
            .collect();
        let (mut report, mut batch) = (Report::default(), Vec::new());
        for (opcode, form) in forms {
            match self.trials(opcode, form, effort) {
                Ok(trials) => {
                    report.opcodes += usize::from(!trials.is_empty());
                    batch.extend(trials);
                }
                Err(why) => drop(report.failures.insert(opcode.clone(), why)),
            }
            if batch.len() >= BATCH {
                self.judge(&std::mem::take(&mut batch), &mut report);
            }
        }
        self.judge(&batch, &mut report);
        report
    }

    /// If llc refuses the batch, halves it until the opcodes at fault are found.
    fn judge(&self, trials: &[Trial], report: &mut Report) {
        let (Some(first), Some(last)) = (trials.first(), trials.last()) else { return };
        let mut outcomes = match toolchain::run(self.host, &self.layout, trials) {
            Ok(outcomes) => outcomes.into_iter(),
            Err(why) if first.opcode == last.opcode => return drop(report.failures.insert(first.opcode.clone(), why)),
            Err(_) => return trials.chunks(trials.len().div_ceil(2)).for_each(|half| self.judge(half, report)),
        };
        for trial in trials {
            for (case, actual) in trial.cases.iter().zip(&mut outcomes) {
                report.cases += 1;
                if let Some(difference) = self.describe_difference(trial, case, actual.as_ref()) {
                    report.failures.entry(trial.opcode.clone()).or_insert(difference);
                }
            }
        }
    }

    fn describe_difference(&self, trial: &Trial, case: &trial::Case, actual: Result<&State, &u64>) -> Option<String> {
        let difference = match actual {
            Ok(actual) => self.layout.difference(&case.expected, actual)?,
            Err(signal) => format!("QEMU raised signal {signal}"),
        };
        let inputs = self.layout.describe(&case.initial, &trial.snippet.inputs);
        Some(format!("{}\n    with {inputs}\n    {difference}", trial.snippet.instruction))
    }
}

/// Which opcodes to compare, and how hard.
pub fn as_the_environment_asks() -> (impl Fn(&str) -> bool, Effort) {
    let names = env::var("MIRTV_EMULATE").ok();
    let seed = env::var("MIRTV_SEED").map_or(0, |seed| seed.parse().expect("MIRTV_SEED is a number"));
    let effort = Effort { seed, ..if names.is_some() { THOROUGH } else { SAMPLE } };
    let wanted = move |opcode: &str| {
        names.as_ref().is_none_or(|names| names == "all" || names.split(',').any(|name| opcode.starts_with(name)))
    };
    (wanted, effort)
}

pub fn compare_as_the_environment_asks(host: &dyn Host) {
    let (model, (wanted, effort)) = (host.model(), as_the_environment_asks());
    let Report { opcodes, cases, failures } = Comparison::new(host, &model).run(wanted, effort);
    for (opcode, failure) in &failures {
        println!("{opcode}: {failure}");
    }
    println!("{}: {opcodes} opcodes, {cases} cases, {} opcodes disagree", host.triple(), failures.len());
    assert!(failures.is_empty(), "some meanings disagree with QEMU");
    assert!(effort.states == THOROUGH.states || cases > 0, "nothing was compared");
}
