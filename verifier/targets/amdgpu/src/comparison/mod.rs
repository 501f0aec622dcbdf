//! Compares the meanings of AMDGPU's ALU instructions with the pseudocode in AMD's manuals.
//!
//! Every row of the opcode table that has a [`Check::Pseudocode`] takes part, once for each manual that describes it.
//! Our interpreter runs the instruction in lane 0, an evaluator that shares no arithmetic with it runs the pseudocode
//! on the same operands, and the result, the carry and `scc` must be the same. `MIRTV_EMULATE` and `MIRTV_SEED` work as
//! they do for QEMU.

mod errata;
mod evaluate;
mod instance;
mod manual;
mod number;
mod syntax;

use std::collections::BTreeMap;

use fastrand::Rng;
use mirtv_emulation::interpreter::Interpreter;
use mirtv_emulation::state::{Layout, State};
use mirtv_emulation::trial::Snippet;
use mirtv_emulation::{Effort, SAMPLE, as_the_environment_asks};
use mirtv_ir::File;
use mirtv_machine::{Check, Fault, Model, Objects, Platform, Program, Table};
use mirtv_term::Terms;
use mirtv_term::samples::rng_for;

use self::errata::{Dispute, ERRATA};
use self::instance::{Instance, Results};
use self::manual::Manual;
use crate::checks::{Compared, pseudocode};
use crate::operands::Layout as OperandLayout;

const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// For one opcode and one manual. Cases are cheap here, so even a sample runs many.
const FEWEST_CASES: usize = 128;

#[derive(Default)]
struct Report {
    opcodes: usize,
    agreed: usize,
    /// Cases in which our meaning leaves the result unspecified.
    open: usize,
    /// How many cases each erratum excused, by its reason.
    excused: BTreeMap<&'static str, usize>,
    failures: BTreeMap<String, String>,
}

/// One row of our table, and one manual's entry for it.
struct Pairing<'p> {
    model: &'p Model,
    opcode: &'p str,
    manual: &'p Manual,
    name: String,
}

fn compare(model: &Model, wanted: impl Fn(&str) -> bool, effort: Effort) -> Report {
    let (manuals, mut report) = (Manual::all(), Report::default());
    for (opcode, row) in model.table.iter().filter(|(opcode, _)| wanted(opcode)) {
        let Check::Pseudocode(compared) = &row.check else { continue };
        let Compared { signature, layout } = compared.downcast_ref().expect("the row is AMDGPU's");
        let (mut rng, before) = (rng_for(effort.seed, opcode), report.agreed);
        let outcome = manuals.iter().try_for_each(|manual| {
            let Some(name) = manual.name_of(opcode) else { return Ok(()) };
            let outcome =
                Pairing { model, opcode, manual, name }.run(signature, *layout, effort, &mut rng, &mut report);
            outcome.map_err(|why| format!("{}: {why}", manual.name))
        });
        match outcome {
            Err(why) => drop(report.failures.insert(opcode.to_string(), why)),
            Ok(()) if report.agreed - before < FEWEST_CASES / 4 => {
                report.failures.insert(opcode.to_string(), "it is said to be compared, but is not".to_owned());
            }
            Ok(()) => report.opcodes += 1,
        }
    }
    report
}

impl Pairing<'_> {
    /// Only literals and modifiers make one choice of operands differ from another.
    fn run(
        &self,
        signature: &str,
        layout: OperandLayout,
        effort: Effort,
        rng: &mut Rng,
        report: &mut Report,
    ) -> Result<(), String> {
        let mut left = FEWEST_CASES.max(effort.operand_choices * effort.states);
        while left > 0 {
            let instance = Instance::new(self.opcode, signature, layout, rng);
            let count = left.min(if instance.has_fields() { 2 } else { 256 });
            let states: Vec<_> = (0..count).map(|_| instance.draw_state(rng)).collect();
            self.run_instance(&instance, &states, report).map_err(|why| format!("{}\n    {why}", instance.text))?;
            left -= count;
        }
        Ok(())
    }

    fn run_instance(&self, instance: &Instance, states: &[State], report: &mut Report) -> Result<(), String> {
        let body = format!("bb.0:\n  {}\n  S_ENDPGM 0", instance.text);
        let text = Snippet { instruction: String::new(), body, inputs: Vec::new() }.function("snippet");
        let platform =
            Platform { cpu: Some(self.manual.cpu), features: Some("+wavefrontsize64"), ..Platform::default() };
        let terms = Terms::default();
        let file = File::parse_for(&text, Some(TRIPLE)).expect("a snippet is a file");
        let mut function = file.functions[0].parse(&file.module).map_err(|error| error.to_string())?;
        function.blocks[0].instructions.truncate(1);
        let program = Program::alone(mirtv_machine::Input::new(&file.module, &function), self.model, platform);
        let objects = Objects::new(&terms, &program, &program, true);
        let layout = Layout::new(self.model, instance::registers(self.opcode));
        for state in states {
            let run = |choice| {
                let interpreter = Interpreter::new(&terms, self.model, &layout, state.clone()).choosing(choice);
                match interpreter.run(&program, &objects) {
                    Ok(run) => Ok(instance.ours(&run.state)),
                    Err(Fault::Stuck(_)) => Ok(None),
                    Err(fault) => Err(format!("{fault:?}")),
                }
            };
            let theirs = instance.theirs(&evaluate::run(self.manual, &self.name, instance.variables(state))?);
            match run(0)? {
                Some(ours) if instance.agree(ours, theirs) => report.agreed += 1,
                Some(ours) if run(u128::MAX)?.is_some_and(|other| instance.agree(ours, other)) => {
                    *report.excused.entry(self.excuse(instance, state, ours, theirs)?).or_default() += 1;
                }
                _ => report.open += 1,
            }
        }
        Ok(())
    }

    /// The reason of the erratum that covers a disagreement, or else a description of it.
    fn excuse(
        &self,
        instance: &Instance,
        state: &State,
        ours: Results,
        theirs: Results,
    ) -> Result<&'static str, String> {
        let sources = &instance.sources(state);
        let lanes = instance.lanes(ours).into_iter().zip(instance.lanes(theirs));
        let disputes: Vec<_> = lanes.map(|(ours, theirs)| Dispute { sources, ours, theirs }).collect();
        let differs = |dispute: &&Dispute| !dispute.ours.is_like(dispute.theirs);
        let in_manual = ERRATA.iter().filter(|erratum| ["", self.manual.name].contains(&erratum.manual));
        let mut errata = in_manual.filter(|erratum| erratum.names.iter().any(|name| self.name.contains(name)));
        let erratum = errata.find(|erratum| disputes.iter().filter(differs).all(erratum.covers));
        let flags_agree = (ours.carry, ours.scc) == (theirs.carry, theirs.scc);
        erratum.filter(|_| flags_agree).map(|erratum| erratum.reason).ok_or_else(|| {
            let sources: Vec<_> = sources.iter().map(|source| source.bits).collect();
            format!("with {sources:x?} we have {ours:x?} and {} has {theirs:x?}", self.name)
        })
    }
}

fn model() -> Model {
    Model::new(Box::new(crate::Amdgpu))
}

#[test]
fn amdgpu_agrees_with_the_pseudocode() {
    let (wanted, effort) = as_the_environment_asks();
    let Report { opcodes, agreed, open, excused, failures } = compare(&model(), wanted, effort);
    for (opcode, failure) in &failures {
        println!("{opcode}: {failure}");
    }
    for (reason, cases) in &excused {
        println!("{cases} cases excused: {reason}");
    }
    println!(
        "{TRIPLE}: {opcodes} opcodes, {agreed} cases agree, {open} are left open, {} opcodes fail",
        failures.len()
    );
    assert!(failures.is_empty(), "some meanings disagree with the pseudocode");
    assert!(effort.states != SAMPLE.states || excused.len() == ERRATA.len(), "an erratum excuses nothing");
}

#[test]
fn wrong_meanings_are_caught() {
    let mut model = model();
    model.table = Table::default();
    let check = |signature: &str| pseudocode(signature, OperandLayout::Short);
    // The first is right. The others have the wrong result, `scc` or carry, or are in no manual.
    let sums = ["V_ADD_U32_e32", "V_SUB_U32_e32", "S_ADD_U32", "V_INVENTED_U32_e32"].map(|name| (name, "i32=i32,i32"));
    for (opcode, signature) in sums.into_iter().chain([("V_ADD_CO_U32_e32", "i32,mask=i32,i32")]) {
        model.table.add(opcode, check(signature), |cx| {
            let sum = cx.bits(1)? + cx.bits(2)?;
            cx.define(0, sum)
        });
    }
    // An erratum must not excuse a wrong rounding, and a result that is never a constant is not compared.
    model.table.add("V_RNDNE_F32_e32", check("f32=f32"), |cx| {
        let rounded = cx.bits(1)?.fround(mirtv_term::Rounding::Down);
        cx.define(0, rounded)
    });
    model.table.add("V_NOT_B32_e32", check("i32=i32"), |cx| {
        let anything = cx.choose(32) ^ cx.read(1, 32)?;
        cx.define(0, anything)
    });
    let failures = compare(&model, |_| true, SAMPLE).failures;
    let expected = [
        ("S_ADD_U32", "we have"),
        ("V_ADD_CO_U32_e32", "we have"),
        ("V_INVENTED_U32_e32", "but is not"),
        ("V_NOT_B32_e32", "but is not"),
        ("V_RNDNE_F32_e32", "we have"),
        ("V_SUB_U32_e32", "we have"),
    ];
    assert_eq!(failures.keys().collect::<Vec<_>>(), expected.map(|(opcode, _)| opcode));
    for (opcode, excerpt) in expected {
        assert!(failures[opcode].contains(excerpt), "{opcode}: {}", failures[opcode]);
    }
}
