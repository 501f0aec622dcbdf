//! No edit of a correct output may be proved if running it shows a difference.
//!
//! A proof and a concrete run share only the meanings of opcodes, so this checks everything in between. It edits the
//! outputs in `tests/cases`, or those of the pair that `MIRTV_MUTATE=BEFORE.mir:AFTER.mir` names.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs, thread};

use fastrand::Rng;
use mirtv_ir::{File, Flags, Function, Module, Operand, Predicate, Reg};

use crate::budget::Budget;
use crate::concrete::{Finish, Race, Witness};
use crate::judge::{Finding, Judge};
use crate::machine::is_def;
use crate::pair::Pair;
use crate::prove::Lemmas;
use crate::semantics::{Model, architecture};
use crate::{Input, Options, STACK_BYTES};

/// Gives the line of the instruction that it changed.
fn mutate(function: &mut Function, rng: &mut Rng) -> Option<u32> {
    let vregs = function.vregs.clone();
    let block = rng.choice(&mut function.blocks)?;
    let place = rng.choice(0..block.instructions.len())?;
    let instruction = &mut block.instructions[place];
    let (line, index) = (instruction.line, rng.choice(0..instruction.operands.len())?);
    match (rng.u8(..10), &mut instruction.operands[index]) {
        (0, _) => drop(block.instructions.remove(place)),
        (1 | 2, _) => {
            let other = rng.choice(0..block.instructions.len())?;
            let moved = block.instructions.remove(place);
            block.instructions.insert(other, moved);
        }
        (3, _) => instruction.flags |= rng.choice([Flags::NSW, Flags::NUW, Flags::EXACT])?,
        (4, _) if let Some(operand) = instruction.memory.first_mut() => operand.alignment *= 2,
        (_, Operand::Imm(value)) => *value ^= 1 << rng.u8(..3),
        (_, Operand::Int { bits, value }) => *value ^= num_bigint::BigUint::from(1u8) << rng.u32(..*bits),
        (_, Operand::Predicate(predicate)) => {
            *predicate = rng.choice([Predicate::Ule, Predicate::Slt, Predicate::Ne])?
        }
        (_, Operand::Reg(operand)) if let (Reg::Virtual(old), false) = (&operand.reg, is_def(operand)) => {
            let old = &vregs[old.0 as usize];
            let alike = (0..).zip(&vregs).filter(|(_, info)| (info.ty, &info.class) == (old.ty, &old.class));
            operand.reg = Reg::Virtual(mirtv_ir::VReg(rng.choice(alike.collect::<Vec<_>>())?.0));
        }
        _ => return None,
    }
    Some(line)
}

#[derive(Debug, Default)]
struct Tally {
    proved: u32,
    not_proved: u32,
}

fn check_mutants(modules: [&Module; 2], [before, after]: [&Function; 2], count: u32, model: &Model, tally: &mut Tally) {
    let (mut rng, options, lemmas) = (Rng::with_seed(before.line.into()), Options::default(), Lemmas::default());
    for _ in 0..count {
        let mut mutant = after.clone();
        let Some(line) = mutate(&mut mutant, &mut rng) else { continue };
        let Ok(pair) = Pair::new([Input::new(modules[0], before), Input::new(modules[1], &mutant)], model, &options)
        else {
            continue;
        };
        let budget = Budget::new(Duration::from_millis(300), false, 1000);
        if !matches!(Judge::new(&pair, &lemmas, &budget, false, false).decide(), Ok(Finding::Proved(_))) {
            tally.not_proved += 1;
            continue;
        }
        tally.proved += 1;
        let budget = Budget::new(Duration::from_secs(60), false, 1000);
        let race = Race { pair: &pair, budget: &budget, ignore_target_flags: false, most_steps: 2000 };
        for seed in 0..40 {
            let differs = matches!(race.differs(&mut Witness::random(seed)), Finish::Different(_));
            assert!(!differs, "{} is proved with line {line} changed, but differs with seed {seed}", after.name);
        }
    }
}

/// In one file, `NAME.SUFFIX` is an output for `NAME`. In two, names are the same.
fn check_files(paths: [&Path; 2], count: u32, tally: &mut Tally) {
    let texts = paths.map(|path| fs::read_to_string(path).unwrap());
    let triple = texts[0].lines().find_map(|line| line.strip_prefix("# triple: "));
    let [before, after] = texts.each_ref().map(|text| File::parse_for(text, triple).unwrap());
    let Ok(architecture) = architecture(before.module.triple.as_deref().unwrap()) else { return };
    let model = Model::new(architecture);
    for output in &after.functions {
        let name = if paths[0] == paths[1] {
            output.name.rsplit_once('.').map(|parts| parts.0)
        } else {
            Some(output.name.as_str())
        };
        if let Some(input) = before.functions.iter().find(|input| Some(input.name.as_str()) == name) {
            let functions = [input.parse(&before.module).unwrap(), output.parse(&after.module).unwrap()];
            check_mutants([&before.module, &after.module], functions.each_ref(), count, &model, tally);
        }
    }
}

#[test]
fn no_mutant_that_differs_is_proved() {
    let work = || {
        let mut tally = Tally::default();
        if let Some(pair) = env::var_os("MIRTV_MUTATE") {
            let paths: Vec<PathBuf> = env::split_paths(&pair).collect();
            check_files([&paths[0], &paths[1]], 30, &mut tally);
        } else {
            let cases = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/cases/core")).unwrap();
            cases.map(|entry| entry.unwrap().path()).for_each(|path| check_files([&path, &path], 60, &mut tally));
        }
        tally
    };
    let tally = thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap();
    println!("{tally:?}");
    assert!(tally.proved > 50 && tally.not_proved > 50, "too few mutants to mean anything: {tally:?}");
}
