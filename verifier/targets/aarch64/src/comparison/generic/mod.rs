//! Compares the meanings of generic opcodes with the LLVM IR that they stand for.
//!
//! Each `ir` form is written out at several types, compiled for AArch64 by SelectionDAG, which shares no lowering with
//! GlobalISel, and run under QEMU. What comes out must be something that our meaning of the one instruction allows,
//! for some value of its choices. That shows a meaning to be loose enough; it cannot show that it is no looser.

mod instance;
mod llvm_ir;
mod outcome;

use std::collections::BTreeMap;
use std::time::Duration;

use fastrand::Rng;
use mirtv_emulation::state::{Layout, MEMORY_BYTES, State};
use mirtv_emulation::{Effort, Host, SAMPLE, as_the_environment_asks, toolchain};
use mirtv_ir::{BlockId, File, Reg};
use mirtv_machine::{Check, Machine, Model, Objects, Program, Step, Table, Value};
use mirtv_solver::{Answer, Budget, Patience};
use mirtv_term::samples::rng_for;
use mirtv_term::{Bits, Term, Terms};

use self::instance::{CELL, Instance, Operand, RESULTS};
use self::outcome::Outcome;
use super::AArch64;

const LLC: [&str; 4] = ["-O1", "-global-isel=0", "-fast-isel=0", "-mattr=+fullfp16,+lse"];

/// At least one in this many of an opcode's cases must be neither undefined nor wholly poison.
const COMPARED_SHARE: usize = 5;

/// Far more than a question about one instruction on constants needs.
const TIMEOUT: Duration = Duration::from_secs(120);
const SOLVER_MEGABYTES: u32 = 2048;

#[derive(Default)]
struct Tally {
    cases: usize,
    compared: usize,
    failure: Option<String>,
}

type Tallies<'m> = BTreeMap<&'m str, Tally>;

fn forms(model: &Model) -> BTreeMap<&str, &str> {
    let rows = model.table.iter().filter_map(|(name, row)| match &row.check {
        Check::Form(form) => Some((&**name, form.strip_prefix("ir ")?)),
        Check::Pseudocode { .. } | Check::Untestable(_) => None,
    });
    rows.collect()
}

/// Comparisons need equal values, so some operands are copies of the cell before.
fn draw_state(instance: &Instance, layout: &Layout, rng: &mut Rng) -> State {
    let mut memory = [0; MEMORY_BYTES];
    rng.fill(&mut memory);
    for (index, operand) in instance.operands.iter().enumerate() {
        let ty = if let Operand::Variable(ty) = operand { *ty } else { instance.main };
        let (start, bytes) = (CELL * index, ty.width().div_ceil(8) as usize);
        memory[start..][..bytes].copy_from_slice(&ty.draw(rng).low().to_le_bytes()[..bytes]);
        if index > 0 && rng.u8(..8) == 0 {
            memory.copy_within(start - CELL..start, start);
        }
    }
    State { registers: vec![None; layout.registers.len()], memory }
}

/// Gives every wanted opcode a tally. One that could not be run, or was hardly compared, has failed.
fn compare(model: &Model, wanted: impl Fn(&str) -> bool, effort: Effort) -> Tallies<'_> {
    let (mut tallies, mut trials) = (Tallies::new(), Vec::new());
    let layout = Layout::new(model, AArch64.registers());
    for (opcode, form) in forms(model).into_iter().filter(|(opcode, _)| wanted(opcode)) {
        // Most forms have no immediate to choose, and each choice is made at every shape, so fewer are needed.
        let (mut rng, has_choices) = (rng_for(effort.seed, opcode), form.contains(['#', '?', 'x', 'm']));
        let rounds = if has_choices { effort.operand_choices.div_ceil(4) } else { 1 };
        let states = effort.states * effort.operand_choices.div_ceil(4) / rounds;
        for instance in (0..rounds).flat_map(|_| Instance::all(opcode, form, &mut rng)).collect::<Vec<_>>() {
            let states: Vec<State> = (0..states).map(|_| draw_state(&instance, &layout, &mut rng)).collect();
            trials.push((instance, states));
        }
        tallies.insert(opcode, Tally::default());
    }
    let (mut module, mut records) = (String::new(), Vec::new());
    for (index, (instance, states)) in trials.iter().enumerate() {
        module += &llvm_ir::function(instance, &toolchain::name(index));
        states.iter().for_each(|state| layout.encode(index, state, &mut records));
    }
    let outcomes = toolchain::execute(&AArch64, &layout, ("snippets.ll", &module), &LLC, trials.len(), &records);
    let mut outcomes = outcomes.unwrap_or_else(|complaint| panic!("{complaint}")).into_iter();
    for (instance, states) in &trials {
        let tally = tallies.get_mut(instance.opcode).expect("a tally");
        if let Err(why) = judge(model, instance, states.iter().zip(outcomes.by_ref()).collect(), tally) {
            tally.failure.get_or_insert(format!("{}\n    {why}", instance.instruction()));
        }
    }
    for tally in tallies.values_mut().filter(|tally| tally.compared * COMPARED_SHARE <= tally.cases) {
        tally.failure.get_or_insert(format!("only {} of {} cases were compared", tally.compared, tally.cases));
    }
    tallies
}

fn judge(
    model: &Model,
    instance: &Instance,
    cases: Vec<(&State, Result<State, u64>)>,
    tally: &mut Tally,
) -> Result<(), String> {
    let text = format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n", instance.instruction());
    let terms = Terms::default();
    let file = File::parse_for(&text, Some(AArch64.triple())).map_err(|error| error.to_string())?;
    let function = file.functions[0].parse(&file.module).map_err(|error| error.to_string())?;
    let program = Program::alone(mirtv_machine::Input::new(&file.module, &function), model, Default::default());
    let (objects, instruction) =
        (Objects::new(&terms, &program, &program, true), &function.block(BlockId(0)).instructions[0]);
    let register = |index: usize| match &instruction.operands[index] {
        mirtv_ir::Operand::Reg(mirtv_ir::RegOperand { reg: Reg::Virtual(register), .. }) => *register,
        _ => unreachable!("the operand was written as a virtual register"),
    };
    let cell = |state: &State, offset: usize, width| Bits::from_bytes(&state.memory[offset..][..CELL]).resize(width);
    for (initial, actual) in cases {
        let actual = actual.map_err(|signal| format!("QEMU raised signal {signal}"))?;
        let (mut ours, mut inputs) = (Outcome::new(&terms, &initial.memory[..RESULTS]), Vec::new());
        for (index, operand) in instance.operands.iter().enumerate() {
            let value = match *operand {
                Operand::Variable(ty) => cell(initial, CELL * index, ty.width()),
                Operand::Fixed(ty, value) => Bits::new(ty.width(), value.into()),
                _ => continue,
            };
            inputs.push(value.low());
            ours.set_slot(register(instance.results.len() + index), Value::from(terms.constant(value)).into());
        }
        let ran = Step::new(&program, &objects, &mut ours, (BlockId(0), instruction), false).run().map(drop);
        ran.map_err(|fault| format!("{fault:?}"))?;
        let result = |(index, ty): (usize, &instance::Type)| {
            (ours.registers[&register(index)].value, cell(&actual, RESULTS + CELL * index, ty.width()))
        };
        let mut pairs: Vec<(Value, Bits)> = instance.results.iter().enumerate().map(result).collect();
        tally.cases += 1;
        if can_hold(ours.undefined) || pairs.first().is_some_and(|(ours, _)| ours.poison.is_ones()) {
            continue;
        }
        tally.compared += 1;
        let results: Vec<u128> = pairs.iter().map(|(_, actual)| actual.low()).collect();
        pairs.push((ours.memory, Bits::from_bytes(&actual.memory[..RESULTS])));
        if !can_hold(terms.all(pairs.into_iter().map(|(ours, actual)| ours.allows(terms.constant(actual).into())))) {
            return Err(format!("on {inputs:x?} we do not allow QEMU's results {results:x?}, or its memory"));
        }
    }
    Ok(())
}

fn can_hold(condition: Term) -> bool {
    let solve = || {
        matches!(
            mirtv_solver::check(condition, Patience::For(TIMEOUT), &Budget::new(TIMEOUT, false, SOLVER_MEGABYTES)),
            Answer::Satisfiable(_)
        )
    };
    condition.value().map_or_else(solve, |value| !value.is_zero())
}

#[test]
fn generic_agrees_with_qemu() {
    let (model, (wanted, effort)) = (AArch64.model(), as_the_environment_asks());
    let tallies = compare(&model, &wanted, effort);
    let failures = tallies.iter().filter_map(|(opcode, tally)| Some(format!("{opcode}: {}", tally.failure.as_ref()?)));
    let (failures, sum) =
        (failures.collect::<Vec<_>>(), |part: fn(&Tally) -> usize| tallies.values().map(part).sum::<usize>());
    let (opcodes, cases, compared) = (tallies.len(), sum(|tally| tally.cases), sum(|tally| tally.compared));
    println!("generic: {opcodes} opcodes, {cases} cases, {compared} compared, {} opcodes disagree", failures.len());
    assert!(failures.is_empty(), "some meanings disagree with QEMU\n{}", failures.join("\n"));
    assert!(!wanted("G_ADD") || tallies.contains_key("G_ADD"), "nothing was compared");
}

#[test]
fn wrong_and_empty_meanings_are_caught() {
    let mut model = AArch64.model();
    model.table = Table::default();
    for (opcode, form) in [("G_ADD", "ir i=i,i add"), ("G_SUB", "ir i=i,i sub")] {
        model.table.add(opcode, Check::from(form), |cx| {
            let sums: Vec<_> = cx.lanes(1)?.into_iter().zip(cx.lanes(2)?).map(|(a, b)| a.map(|a| a + b.bits)).collect();
            cx.define_lanes(0, sums)
        });
    }
    model.table.add("G_XOR", Check::from("ir i=i,i xor"), |cx| {
        let value = cx.value(1)?;
        cx.define_value(0, Value { poison: value.bits.like(-1), ..value })
    });
    let tallies = compare(&model, |_| true, SAMPLE);
    let failed: Vec<&str> =
        tallies.iter().filter(|(_, tally)| tally.failure.is_some()).map(|(name, _)| *name).collect();
    assert_eq!(failed, ["G_SUB", "G_XOR"]);
}
