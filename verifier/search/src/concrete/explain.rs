//! Turning a counterexample into a report: the inputs, and the instructions where the two sides part.
//!
//! To find those, it walks back from what was seen to differ, through steps whose results the other side never
//! computes, and takes the earliest.

use std::collections::{BTreeMap, BTreeSet};

use mirtv_ir::Flags;
use mirtv_machine::{Program, Value, Wave, is_phi};
use mirtv_term::{Bits, Term};
use rustc_hash::FxHashSet;

use super::replay::{Finish, Heat, Mismatch, Replay, Seen};
use super::runner::Record;
use super::witness::{Input, Witness};
use crate::{Difference, Kind, Refutation, Site};

/// How many words of memory a report lists.
const MOST_WORDS: usize = 24;

fn show(value: Value) -> String {
    if value.poison.is_ones() {
        return "poison".into();
    } else if let (Some(bits), true) = (value.bits.value(), value.poison.is_zero()) {
        return bits.to_string();
    } else if value.bits.is_var() {
        return "any".into();
    }
    let digit = |low: u32| {
        let part = value.extract(low, (value.width() - low).min(4));
        match part.bits.to_u64() {
            _ if part.poison.is_const() && !part.poison.is_zero() => 'p',
            Some(digit) => char::from_digit(digit as u32, 16).unwrap_or('?'),
            None => '?',
        }
    };
    "0x".chars().chain((0..value.width()).step_by(4).rev().map(digit)).collect()
}

/// The values that a side computes, and their low parts and lanes.
struct Computed<'a>(FxHashSet<(Term<'a>, bool)>);

/// A value without the unspecified bits above it, and whether it is poison.
fn essence<'a>(value: Value<'a>) -> (Term<'a>, bool) {
    let low = value.bits.pieces().next().unwrap_or(value.bits);
    if value.poison.is_ones() { (low.terms().truth(false), true) } else { (low, false) }
}

impl<'a> Computed<'a> {
    fn by(records: &[Record<'a>]) -> Self {
        Computed(records.iter().flat_map(|record| &record.results).map(|&value| essence(value)).collect())
    }
}

/// Tells which of one side's results the other side also has, in whole, extended or in parts.
struct Matcher<'a> {
    theirs: Computed<'a>,
    /// Their values cut to each of our widths.
    parts: FxHashSet<Term<'a>>,
    their_widths: BTreeSet<u32>,
}

impl<'a> Matcher<'a> {
    fn new(ours: &[Record<'a>], theirs: &[Record<'a>]) -> Self {
        let widths =
            |computed: &Computed| computed.0.iter().map(|found| found.0.width()).filter(|&width| width > 1).collect();
        let (ours, theirs): (BTreeSet<u32>, _) = (widths(&Computed::by(ours)), Computed::by(theirs));
        let lanes = |value: Term<'a>| ours.range(..value.width()).flat_map(move |&width| value.lanes(width));
        let parts = theirs.0.iter().flat_map(|found| lanes(found.0).chain([found.0.bit(0)])).collect();
        Matcher { their_widths: widths(&theirs), theirs, parts }
    }

    fn has(&self, value: Value<'a>) -> bool {
        let (bits, poison) = essence(value);
        let known = |bits| self.theirs.0.contains(&(bits, poison));
        let narrowed = |&width: &u32| {
            bits.lanes(width).all(known)
                || bits.value().is_some()
                    && (bits.trunc(width).zext(bits.width()) == bits || bits.trunc(width).sext(bits.width()) == bits)
                    && known(bits.trunc(width))
        };
        known(bits)
            || !poison
                && (!bits.is_const()
                    || self.parts.contains(&bits)
                    || self.their_widths.range(..bits.width()).any(narrowed))
    }
}

fn only_moves(record: &Record) -> bool {
    is_phi(record.instruction)
        || matches!(record.instruction.opcode.as_str(), "COPY" | "G_ANYEXT" | "INSERT_SUBREG" | "SUBREG_TO_REG")
}

/// The steps that `from` depends on through results that the other side lacks, the likeliest culprit first: the
/// earliest that computes something, and whose result the other side lacks both in this run and in general.
fn suspects<'a>(records: &[Record<'a>], from: u32, matcher: &Matcher<'a>, unpartnered: &FxHashSet<u32>) -> Vec<u32> {
    let differs_now = |record: &Record<'a>| record.results.iter().any(|&value| !matcher.has(value));
    let differs_ever = |record: &Record<'a>| unpartnered.contains(&record.instruction.line);
    let (mut found, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(step) = pending.pop() {
        let Some(record) = records.get(step as usize) else { continue };
        if (step == from || only_moves(record) || differs_now(record) || differs_ever(record)) && found.insert(step) {
            pending.extend(&record.uses);
        }
    }
    let mut found: Vec<_> = found.into_iter().collect();
    found.sort_by_key(|&step| {
        let record = &records[step as usize];
        let is_poison = record.results.iter().any(|value| !value.poison.is_zero());
        (
            only_moves(record) || record.uses.is_empty(),
            !(is_poison && differs_now(record)) && involves_poison(records, from),
            !differs_ever(record),
        )
    });
    found
}

/// Whether a step made or used poison.
fn involves_poison(records: &[Record], step: u32) -> bool {
    let steps = records[step as usize].uses.iter().chain([&step]);
    steps.flat_map(|&step| &records[step as usize].results).any(|value| !value.poison.is_zero())
}

/// The first conditional branches at which the two sides go to different blocks.
fn parting_branches(records: [&[Record]; 2]) -> Option<[Option<u32>; 2]> {
    // A block's last branch, or the one that is taken, says where it goes; the next instruction's line says it best.
    let route = |records: &[Record]| -> Vec<(u32, mirtv_ir::BlockId)> {
        let mut route = Vec::new();
        let mut first = None;
        for (step, record) in records.iter().enumerate() {
            if let Some(to) = record.went_to {
                let start = *first.get_or_insert(step as u32);
                if records
                    .get(step + 1)
                    .is_none_or(|next| next.block != record.block || to != record.block || next.went_to.is_none())
                {
                    route.push((start, records.get(step + 1).map_or(to, |next| next.block)));
                    first = None;
                }
            }
        }
        route.retain(|&(step, _)| !records[step as usize].uses.is_empty());
        route
    };
    let (ours, theirs) = (route(records[0]), route(records[1]));
    let apart = ours.iter().zip(&theirs).find(|(a, b)| a.1 != b.1)?;
    (records[0][apart.0.0 as usize].block == records[1][apart.1.0 as usize].block)
        .then_some([Some(apart.0.0), Some(apart.1.0)])
}

fn site(records: &[Record], step: u32) -> Option<Site> {
    let record = records.get(step as usize).filter(|record| record.instruction.line > 0)?;
    let line = record.instruction.line;
    let visit = records[..=step as usize].iter().filter(|earlier| earlier.instruction.line == line).count() as u32;
    Some(execution(record, visit))
}

/// A call returns its results in no more registers than this.
const MOST_CALL_RESULTS: usize = 4;

fn execution(record: &Record, visit: u32) -> Site {
    // A call of the runtime library also gives a value to each register that it clobbers.
    let shown = if mirtv_machine::has_mask(record.instruction) { MOST_CALL_RESULTS } else { usize::MAX };
    let mut values: Vec<_> = record.results.iter().take(shown).map(|&value| show(value)).collect();
    values.extend((record.results.len() > shown).then(|| "...".into()));
    Site { line: record.instruction.line, value: (!values.is_empty()).then(|| values.join(", ")), visit }
}

/// One execution of each instruction that ran: the last up to the step `parting`, so that the values in a loop are
/// those that the culprit saw, or else the first.
fn executed(records: &[Record], parting: Option<u32>) -> Vec<Site> {
    let mut chosen = BTreeMap::new();
    for (record, step) in records.iter().zip(0..).filter(|(record, _)| record.instruction.line > 0) {
        let (shown, visit) = chosen.entry(record.instruction.line).or_insert((record, 0));
        if *visit == 0 || parting.is_none_or(|parting| step <= parting) {
            (*shown, *visit) = (record, *visit + 1);
        }
    }
    chosen.into_values().map(|(record, visit)| execution(record, visit)).collect()
}

fn flag_names(flags: Flags) -> String {
    flags.iter_names().map(|(name, _)| name.to_lowercase()).collect::<Vec<_>>().join(" ")
}

/// The earliest step whose flag made the poison that `from` depends on.
fn guilty_flag(records: &[Record], from: u32) -> Option<u32> {
    let (mut seen, mut pending) = (BTreeSet::new(), vec![from]);
    while let Some(step) = pending.pop() {
        let record = records.get(step as usize)?;
        if (step == from || record.results.iter().any(|value| !value.poison.is_zero())) && seen.insert(step) {
            pending.extend(&record.uses);
        }
    }
    seen.into_iter().find(|&step| !records[step as usize].broken_flags.is_empty())
}

/// Faults that LLVM is known to have, and has not settled what to do about.
fn known_class(kind: Kind, records: [&[Record]; 2], culprit: Option<u32>, is_loose: bool) -> Option<&'static str> {
    let freezes = |records: &[Record]| records.iter().filter(|record| record.instruction.opcode == "G_FREEZE").count();
    let culprit = &records[1][culprit? as usize];
    let spreads = |step: &u32| {
        records[1][*step as usize].results.iter().any(|value| {
            !value.poison.is_zero() && value.width() < culprit.results.first().map_or(0, |wide| wide.width())
                || !value.poison.is_const()
                || !value.poison.is_zero() && !value.poison.is_ones()
        })
    };
    let is_partly_poison = |value: &Value| !value.poison.is_zero() && !value.poison.is_ones();
    let had_lanes_of_poison = records[0].iter().flat_map(|record| &record.results).any(is_partly_poison);
    let reads_undef = |records: &[Record]| {
        let is_undef = |step: &u32| records[*step as usize].instruction.opcode.ends_with("IMPLICIT_DEF");
        records.iter().flat_map(|record| &record.uses).any(is_undef)
    };
    let had_poison = records[0].iter().flat_map(|record| &record.results).any(|value| !value.poison.is_zero());
    if kind == Kind::Poison && had_poison && culprit.broken_flags.is_empty() && culprit.uses.iter().any(spreads) {
        Some(
            "This is a known class of fault: poison spreads to its neighbours when lanes are packed or copied together.",
        )
    } else if kind == Kind::Poison && had_lanes_of_poison {
        Some("This may be a known class of fault: a lane's poison spreads through bit operations that pack or select.")
    } else if kind != Kind::Poison
        && freezes(records[0]) > freezes(records[1])
        && records[1].iter().any(|record| record.instruction.opcode.ends_with("IMPLICIT_DEF"))
    {
        Some("This may be a known class of fault: a G_FREEZE of undef is dropped, so that its uses can disagree.")
    } else if is_loose && records.into_iter().all(reads_undef) {
        Some("This may be a known class of fault: an undefined value is read more often, and its uses can disagree.")
    } else {
        None
    }
}

/// The register that an event defines, if it is one of the inputs with which the harness of a rewrite begins.
fn harness_input(program: &Program, event: u32) -> Option<String> {
    let mut inputs = program.function.instructions().filter(|found| found.opcode == mirtv_machine::INPUT);
    let register = mirtv_machine::virtual_register(inputs.nth(event as usize - 1)?.operands.first()?)?;
    Some(format!("%{}", program.function.vreg(register).name))
}

fn inputs(program: &Program, witness: &Witness, heat: &Heat) -> Vec<(String, String)> {
    let last_event = |event: u32| if event == 0 { String::new() } else { format!(" after effect {event}") };
    let (mut listed, mut names) = (Vec::new(), rustc_hash::FxHashMap::default());
    if let (Some(wave), Some(own)) = (&program.wave, witness.lane) {
        let exec: u64 = witness.peers.keys().chain([&own]).map(|lane| 1 << lane).sum();
        listed.push(("$exec".to_owned(), Bits::new(wave.size, exec.into()).to_string()));
    }
    let peers = witness.peers.iter().map(|(&lane, values)| (Some(lane), values));
    let lanes = [(witness.lane.filter(|_| !witness.peers.is_empty()), &witness.values)].into_iter().chain(peers);
    for (lane, (input, value)) in lanes.flat_map(|(lane, values)| values.iter().map(move |found| (lane, found))) {
        let (name, value) = match *input {
            Input::Register { last_event: event, unit } => {
                let Some((name, part)) = *names.entry(unit).or_insert_with(|| program.name_for(unit)) else { continue };
                (format!("${name}{}", last_event(event)), value.extract(part.low, part.width))
            }
            Input::Result { event, index } if let Some(name) = harness_input(program, event) => {
                (if index == 0 { name } else { format!("the poison lanes of {name}") }, value.clone())
            }
            Input::Result { event, index } => (format!("result {} of effect {event}", index + 1), value.clone()),
            Input::Choice { line, nth } => {
                let Some(instruction) = heat.runners[1]
                    .records
                    .iter()
                    .flatten()
                    .map(|record| record.instruction)
                    .find(|found| found.line == line)
                else {
                    continue;
                };
                (
                    format!(
                        "unspecified bits of the output's {}{}",
                        instruction.opcode,
                        if nth > 0 { format!(" (choice {})", nth + 1) } else { String::new() }
                    ),
                    value.clone(),
                )
            }
            Input::Failure { nth } => (format!("store-exclusive {} fails", nth + 1), value.clone()),
        };
        let is_scalar = |wave: &Wave| matches!(*input, Input::Register { unit, .. } if wave.simt.is_scalar(unit));
        let lane = lane.filter(|_| !program.wave.as_ref().is_some_and(is_scalar));
        let name = lane.map_or(name.clone(), |lane| format!("{name} in lane {lane}"));
        if !value.is_zero()
            || matches!(input, Input::Register { last_event: 0, .. })
            || lane.is_some() && lane != witness.lane
        {
            let again = listed.iter().filter(|(earlier, _): &&(String, String)| earlier.starts_with(&name)).count();
            listed.push((if again > 0 { format!("{name} #{}", again + 1) } else { name }, value.to_string()));
        }
    }
    let words: BTreeSet<_> = witness
        .bytes
        .iter()
        .filter(|&(key, &byte)| byte != 0 || key.1 > 0)
        .map(|(&(address, event), _)| (event, address / 8 * 8))
        .collect();
    for &(event, address) in words.iter().take(MOST_WORDS) {
        let bytes: Vec<_> = (0..8).map(|byte| witness.byte(address + byte, 0, event).unwrap_or(0)).collect();
        listed
            .push((format!("[{}]{}", heat.describe(address), last_event(event)), Bits::from_bytes(&bytes).to_string()));
    }
    listed.extend(
        (words.len() > MOST_WORDS).then(|| ("further words of memory".into(), (words.len() - MOST_WORDS).to_string())),
    );
    listed
}

fn report<'a>(
    heat: &mut Heat<'_, 'a>,
    mismatch: Mismatch<'a>,
    witness: &Witness,
    blames_flags: bool,
    unpartnered: [FxHashSet<u32>; 2],
) -> Refutation {
    let Mismatch { mut kind, mut reason, what, seen, steps } = mismatch;
    let records = heat.runners.each_ref().map(|runner| runner.records.as_deref().unwrap_or_default());
    let from = parting_branches(records).filter(|_| heat.have_same_shape() && !blames_flags).unwrap_or(steps);
    let found = [0, 1].map(|side| {
        from[side].map_or_else(Vec::new, |from| {
            suspects(records[side], from, &Matcher::new(records[side], records[1 - side]), &unpartnered[side])
        })
    });
    let mut before = found[0].first().copied();
    let mut after = found[1].first().copied();
    let is_loose = matches!(&seen[0], Seen::Value(value) if !value.bits.is_const());
    let mut notes: Vec<String> = known_class(kind, records, after, is_loose).into_iter().map(Into::into).collect();
    if blames_flags {
        kind = Kind::Flags;
        if let Some(step) = steps[1].and_then(|from| guilty_flag(records[1], from)) {
            let guilty = &records[1][step as usize];
            reason = format!("{} on {} does not hold", flag_names(guilty.broken_flags), guilty.instruction.opcode);
            let twin = |record: &&Record| {
                record.instruction.opcode == guilty.instruction.opcode
                    && record.block == guilty.block
                    && record.instruction.flags.intersects(guilty.broken_flags)
            };
            let nth = records[1][..step as usize].iter().filter(twin).count();
            let twin = records[0].iter().zip(0..).filter(|(record, _)| twin(record)).nth(nth);
            (before, after) = (twin.map(|found| found.1).or(before), Some(step));
        }
        notes = vec!["The pair is proved once the output's poison flags are removed.".into()];
    }
    let [expected, actual] = seen.map(|seen| match seen {
        Seen::Value(value) => show(value),
        Seen::Text(text) => text,
    });
    if let Some(own) = witness.lane.filter(|_| !witness.peers.is_empty()) {
        notes.push(format!(
            "The values are those of lane {own}. Inputs that are not listed for another lane are the same there."
        ));
    }
    if expected.contains('?') || expected == "any" {
        notes.push(
            "No choice of the input's unspecified bits (shown as ?) gives everything that the output does.".into(),
        );
    }
    Refutation {
        kind,
        reason,
        inputs: inputs(heat.before(), witness, heat),
        before: before.and_then(|step| site(records[0], step)),
        after: after.and_then(|step| site(records[1], step)),
        difference: Some(Difference { what, expected, actual }),
        notes,
        executed: [executed(records[0], before), executed(records[1], after)],
    }
}

/// Replays a counterexample and describes it. `blames_flags` says that the pair is proved without the output's flags.
/// `unpartnered` holds each side's lines whose values the other side lacks in general.
pub fn explain(
    replay: Replay,
    mut witness: Witness,
    blames_flags: bool,
    unpartnered: [FxHashSet<u32>; 2],
) -> Option<Refutation> {
    replay.differs(&mut witness);
    let complete = witness.clone();
    match replay.run(&mut witness, true, |heat, mismatch| report(heat, mismatch, &complete, blames_flags, unpartnered))
    {
        Finish::Different(refutation) => Some(refutation),
        _ => None,
    }
}
