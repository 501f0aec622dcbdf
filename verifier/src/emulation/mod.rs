//! Compares the meanings of opcodes with what QEMU does.
//!
//! Every row of the opcode table that has a [`Check::Form`] takes part. A [`Platform`] turns the form into a small
//! function of Machine IR with some choice of operands. llc finishes compiling that function, so pseudos are expanded
//! by LLVM, and a harness runs it under QEMU on each of several states. The same text is run on the same states by our
//! own meanings, and every register and byte of scratch memory must end the same.
//!
//! `cargo test` runs a few cases of each opcode. `MIRTV_EMULATE` asks for many: of `all` opcodes, or of those whose
//! names begin with one of its comma-separated words. `MIRTV_SEED` changes the cases.

mod aarch64;
mod arm;
mod generic;
mod interpreter;
mod pseudocode;
mod state;
mod toolchain;
mod trial;

use std::collections::BTreeMap;
use std::env;

use fastrand::Rng;
use mirtv_ir::Name;

use self::state::{Layout, State};
use self::trial::{Snippet, Trial};
use crate::semantics::{Check, Model, Table, architecture};

/// How many functions one run of llc and of QEMU takes.
const BATCH: usize = 2048;

/// All that the comparison knows about an architecture.
trait Platform {
    fn triple(&self) -> &'static str;

    /// What makes llc finish compiling a snippet.
    fn llc_flags(&self) -> &'static [&'static str];

    /// The emulator's program and its flags.
    fn emulator(&self) -> &'static [&'static str];

    /// The registers that a [`State`] holds, in the order of its record.
    fn registers(&self) -> Vec<String>;

    /// Assembly for a program that reads records, runs the function that each names, and writes them back. It has
    /// `record`, which is [`state::RECORD`], `record_size`, and `functions`, a table of addresses.
    fn harness(&self) -> String;

    /// Chooses operands for an opcode. `None` if the form is in another platform's notation.
    fn snippet(&self, opcode: &str, form: &str, rng: &mut Rng) -> Option<Snippet>;
}

#[derive(Clone, Copy)]
struct Effort {
    seed: u64,
    /// For each opcode.
    operand_choices: usize,
    /// For each choice of operands.
    states: usize,
}

const SAMPLE: Effort = Effort { seed: 0, operand_choices: 2, states: 12 };
const THOROUGH: Effort = Effort { seed: 0, operand_choices: 64, states: 32 };

#[derive(Default)]
struct Report {
    opcodes: usize,
    cases: usize,
    /// The first thing that went wrong with each opcode.
    failures: BTreeMap<Name, String>,
}

struct Comparison<'c> {
    platform: &'c dyn Platform,
    model: &'c Model,
    layout: Layout,
}

impl<'c> Comparison<'c> {
    fn new(platform: &'c dyn Platform, model: &'c Model) -> Self {
        Comparison { platform, model, layout: Layout::new(model, platform.registers()) }
    }

    fn run(&self, wanted: impl Fn(&str) -> bool, effort: Effort) -> Report {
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
        let mut outcomes = match toolchain::run(self.platform, &self.layout, trials) {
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

fn model_of(platform: &dyn Platform) -> Model {
    Model::new(architecture(platform.triple()).expect("the platform has a model"))
}

/// Which opcodes to compare, and how hard.
fn as_the_environment_asks() -> (impl Fn(&str) -> bool, Effort) {
    let names = env::var("MIRTV_EMULATE").ok();
    let seed = env::var("MIRTV_SEED").map_or(0, |seed| seed.parse().expect("MIRTV_SEED is a number"));
    let effort = Effort { seed, ..if names.is_some() { THOROUGH } else { SAMPLE } };
    let wanted = move |opcode: &str| {
        names.as_ref().is_none_or(|names| names == "all" || names.split(',').any(|name| opcode.starts_with(name)))
    };
    (wanted, effort)
}

fn compare_as_the_environment_asks(platform: &dyn Platform) {
    let (model, (wanted, effort)) = (model_of(platform), as_the_environment_asks());
    let Report { opcodes, cases, failures } = Comparison::new(platform, &model).run(wanted, effort);
    for (opcode, failure) in &failures {
        println!("{opcode}: {failure}");
    }
    println!("{}: {opcodes} opcodes, {cases} cases, {} opcodes disagree", platform.triple(), failures.len());
    assert!(failures.is_empty(), "some meanings disagree with QEMU");
    assert!(effort.states == THOROUGH.states || cases > 0, "nothing was compared");
}

#[test]
fn aarch64_agrees_with_qemu() {
    compare_as_the_environment_asks(&aarch64::AArch64);
}

#[test]
fn arm_agrees_with_qemu() {
    compare_as_the_environment_asks(&arm::Arm { thumb: false });
}

#[test]
fn thumb_agrees_with_qemu() {
    compare_as_the_environment_asks(&arm::Arm { thumb: true });
}

#[test]
fn wrong_meanings_are_caught() {
    let mut model = model_of(&aarch64::AArch64);
    model.table = Table::default();
    model.table.add("RET", Check::Untestable("it ends the snippet"), |cx| cx.ret(None));
    for (opcode, form) in [("ADDXrr", "x = x x"), ("SUBXrr", "x = x x"), ("ADDSXrr", "x = x x"), ("ADDWrr", "x = x x")]
    {
        model.table.add(opcode, form, |cx| {
            let sum = cx.bits(1)? + cx.bits(2)?;
            cx.define(0, sum)
        });
    }
    for (opcode, form) in [("STRXui", "x p 0"), ("STRHHui", "w p 0")] {
        model.table.add(opcode, form, |cx| {
            let (address, value) = (cx.bits(1)?, cx.bits(0)?);
            cx.store_value(cx.pointer(address), value.into(), crate::machine::Strength::empty())
        });
    }
    let failures = Comparison::new(&aarch64::AArch64, &model).run(|_| true, SAMPLE).failures;
    let expected = [("ADDSXrr", "$nzcv is"), ("ADDWrr", "llc-22"), ("STRHHui", "memory"), ("SUBXrr", "in QEMU")];
    assert_eq!(failures.keys().collect::<Vec<_>>(), expected.map(|(opcode, _)| opcode));
    for (opcode, excerpt) in expected {
        assert!(failures[opcode].contains(excerpt), "{opcode}: {}", failures[opcode]);
    }
}
