//! What the unwind directives say of the frame at each call, which is where an unwinder reads them.

use std::collections::BTreeMap;

use mirtv_ir::{BlockId, Instruction, Operand};
use rustc_hash::FxHashMap;

use crate::outlining::LINK_REGISTER;
use crate::signing::Key;
use crate::{Event, Fault, Program, Result, Step, Unit, has_mask};

const BASE: &str = "frame base";
const OFFSET: &str = "frame offset";
const SIGNED: &str = "signed";
const SECOND_KEY: &str = "b_key_frame";

/// A rule for each register that has one, and for the frame itself.
#[derive(Clone, Default, PartialEq)]
pub struct Row {
    rules: BTreeMap<String, String>,
    /// Two ways to this place give different rules.
    is_disputed: bool,
}

enum Rule {
    /// In the register itself.
    Same,
    /// So far above the stack pointer on entry.
    Saved(i128),
}

impl Program<'_> {
    /// Whether an unwinder may pass through the function, or stop in it.
    pub fn needs_unwinding(&self) -> bool {
        self.has_unwind_table(&self.function.name) == Some(true)
            || self.function.blocks.iter().any(|block| block.landing_pad)
    }

    /// Whether a function's attributes ask for one. `None` if the module does not have the function.
    pub fn has_unwind_table(&self, function: &str) -> Option<bool> {
        let attributes = &self.module.globals.get(function)?.attributes;
        Some(!attributes.contains_key("nounwind") || attributes.contains_key("uwtable"))
    }

    /// Whether the directives of straight code that begins a function say just that it has pushed one register.
    pub fn describes_push(&self, code: &[Instruction], register: &str, bytes: i64) -> bool {
        let (mut stated, mut expected) = (Row::default(), Row::default());
        code.iter().filter_map(directive).for_each(|words| stated.apply(&words, self));
        expected.apply(&["def_cfa_offset", &bytes.to_string()], self);
        expected.apply(&["offset", &format!("${register}"), &format!("-{bytes}")], self);
        stated == expected && !self.triple.contains("windows")
    }
}

impl<'a> Step<'_, 'a> {
    /// Adds to a call the registers that an unwinder would read there. It also reads memory, which the call sees.
    pub(crate) fn with_unwinder_inputs(&mut self, mut call: Event<'a>) -> Result<Event<'a>> {
        let program = self.program;
        if program.triple.contains("windows") && program.function.instructions().any(|it| it.opcode.starts_with("SEH_"))
        {
            return self.with_kept_registers(call);
        }
        let Some(row) = program.frames_at_calls.get(&self.instruction.line).filter(|_| program.needs_unwinding())
        else {
            return Ok(call);
        };
        if let Some(base) = row.base(program) {
            call = call.arg("the register that finds the frame", self.unit_value(base));
        }
        let kept = program.kept_by_call(self.instruction)?;
        for name in program.kept_for_caller() {
            let register = program.register(name)?;
            let is_in_place = |unit: Unit| kept[unit] > 0 && matches!(row.rule(program, unit), Some(Rule::Same));
            if register.units().next().is_some_and(is_in_place) {
                call = call.arg("a register that is not saved", self.register_value(register));
            }
        }
        Ok(call)
    }

    /// Windows' unwind codes are not read, so its unwinder may look at any register that the caller keeps.
    fn with_kept_registers(&mut self, mut call: Event<'a>) -> Result<Event<'a>> {
        for name in self.program.kept_for_caller().iter().filter(|name| *name != LINK_REGISTER) {
            call = call.arg("a register that an unwinder may read", self.register_value(self.program.register(name)?));
        }
        Ok(call)
    }

    /// An unwinder that starts at this call must find the frame, and in it what the caller expects back.
    pub(crate) fn check_unwinding(&mut self) -> Result<()> {
        let program = self.program;
        if !program.needs_unwinding() {
            return Ok(());
        }
        if program.triple.contains("windows") {
            return crate::unsupported("a frame that Windows may unwind");
        } else if !program.function.instructions().any(|found| directive(found).is_some()) {
            return crate::unsupported("a frame that may be unwound and has no unwind directives");
        }
        let unknown = || Fault::Unsupported("these unwind directives".into());
        let row = program.frames_at_calls.get(&self.instruction.line).cloned().unwrap_or_default();
        let ((base, offset), stack_pointer) =
            (row.frame_base(program).ok_or_else(unknown)?, program.model.isa.stack_pointer());
        let (top, stated) = (self.machine.unit_on_entry(stack_pointer).bits, self.unit_value(base).bits.plus(offset));
        self.undefined_if(stated.differs(top), "unwind directives that do not find the frame")?;
        let kept = program.kept_by_call(self.instruction)?;
        let reserved = program.convention.reserved.iter().filter(|name| !program.kept_for_caller().contains(name));
        let mut untouched =
            reserved.filter_map(|name| program.model.register(name)?.units().next()).chain([stack_pointer]);
        if base != stack_pointer && kept[base] == 0
            || !untouched.all(|unit| matches!(row.rule(program, unit), Some(Rule::Same)))
        {
            return Err(unknown());
        }
        for name in program.kept_for_caller() {
            let register = program.register(name)?;
            let Some(unit) = register.units().next().filter(|&unit| unit != stack_pointer) else { continue };
            let found = match row.rule(program, unit).ok_or_else(unknown)? {
                Rule::Same if kept[unit] == 0 => self.choose(register.width()).into(),
                Rule::Same => self.register_value(register),
                Rule::Saved(offset) => self.machine.read(top.plus(offset), register.width() / 8)?,
            };
            let key = row.key().filter(|_| name == LINK_REGISTER);
            let is_lost = found.bits.differs(key.iter().fold(self.entry_value(register), |it, key| key.sign(it, top)));
            self.undefined_if(is_lost, "unwind directives that do not find a saved register")?;
        }
        Ok(())
    }
}

/// The directive's name and its operands.
fn directive(instruction: &Instruction) -> Option<Vec<&str>> {
    match instruction.operands.first() {
        Some(Operand::Other(text)) if instruction.opcode == "CFI_INSTRUCTION" => {
            Some(text.split([' ', ',']).filter(|word| !word.is_empty()).collect())
        }
        _ => None,
    }
}

impl Row {
    /// A rule that every function starts with is left out.
    fn set(&mut self, key: &str, rule: String, initial: &str) {
        if rule == initial {
            self.rules.remove(key)
        } else {
            self.rules.insert(key.into(), rule)
        };
    }

    fn apply(&mut self, words: &[&str], program: &Program) {
        let model = program.model;
        let whole = |name: &str| {
            let unit = model.register(name.trim_start_matches('$')).and_then(|register| register.units().next());
            unit.map_or(name.to_owned(), |unit| format!("${}", model.units[unit].name))
        };
        let stack_pointer = format!("${}", model.units[model.isa.stack_pointer()].name);
        let number = |text: &str| text.parse::<i128>().unwrap_or(0);
        match *words {
            ["def_cfa", base, offset] => {
                self.set(BASE, whole(base), &stack_pointer);
                self.set(OFFSET, offset.into(), "0");
            }
            ["def_cfa_register", base] => self.set(BASE, whole(base), &stack_pointer),
            ["def_cfa_offset", offset] => self.set(OFFSET, offset.into(), "0"),
            ["adjust_cfa_offset", change] => {
                let old = self.rules.get(OFFSET).map_or(0, |offset| number(offset));
                self.set(OFFSET, old.saturating_add(number(change)).to_string(), "0");
            }
            ["restore" | "same_value", register] => self.set(&whole(register), String::new(), ""),
            ["negate_ra_sign_state"] => self.set(SIGNED, (!self.rules.contains_key(SIGNED)).to_string(), "false"),
            [kind @ ("offset" | "rel_offset" | "val_offset" | "register" | "undefined"), register, ref rest @ ..] => {
                self.set(&whole(register), format!("{kind} {}", rest.join(" ")), "");
            }
            _ => self.set(&words.join(" "), "applies".into(), ""),
        }
    }

    fn base(&self, program: &Program) -> Option<Unit> {
        match self.rules.get(BASE) {
            Some(name) => program.model.register(name.trim_start_matches('$'))?.units().next(),
            None => Some(program.model.isa.stack_pointer()),
        }
    }

    /// The unit and the distance that give the stack pointer on entry. `None` if the row has what is not understood.
    fn frame_base(&self, program: &Program) -> Option<(Unit, i128)> {
        let is_known =
            |key: &String| key.starts_with('$') || [BASE, OFFSET, SIGNED, SECOND_KEY].contains(&key.as_str());
        let offset = self.rules.get(OFFSET).map_or(Some(0), |offset| offset.parse().ok())?;
        (!self.is_disputed && self.rules.keys().all(is_known)).then_some((self.base(program)?, offset))
    }

    /// The key with which the return address is signed, if it is.
    fn key(&self) -> Option<Key> {
        self.rules.contains_key(SIGNED).then(|| if self.rules.contains_key(SECOND_KEY) { Key::B } else { Key::A })
    }

    /// Where the caller's value of a unit is. `None` if its rule is not understood.
    fn rule(&self, program: &Program, unit: Unit) -> Option<Rule> {
        match self.rules.get(&format!("${}", program.model.units[unit].name)) {
            Some(rule) => rule.strip_prefix("offset ")?.parse().ok().map(Rule::Saved),
            None => Some(Rule::Same),
        }
    }

    pub fn describe(&self) -> String {
        let rules = self.rules.iter().map(|(key, rule)| format!("{key} {rule}"));
        rules.chain(self.is_disputed.then(|| "but not on every path".into())).collect::<Vec<_>>().join(", ")
    }
}

/// By the line of each call that has any rules. Directives are followed along the paths of the function.
pub fn at_calls(program: &Program) -> FxHashMap<u32, Row> {
    let function = program.function;
    // A restore goes with the last `remember_state` above it.
    let (mut open, mut partners) = (Vec::new(), FxHashMap::default());
    for (instruction, words) in function.instructions().filter_map(|it| Some((it, directive(it)?))) {
        match words[..] {
            ["remember_state"] => open.push(instruction.line),
            ["restore_state"] => partners.extend(open.pop().map(|remembered| (instruction.line, remembered))),
            _ => {}
        }
    }
    // What a restore brings back may be remembered on another path, so a first walk finds that.
    let mut remembered = FxHashMap::default();
    if !partners.is_empty() {
        walk(program, &partners, &mut remembered);
    }
    walk(program, &partners, &mut remembered)
}

/// A restore does nothing while its partner has not been seen.
fn walk(
    program: &Program,
    partners: &FxHashMap<u32, u32>,
    remembered: &mut FxHashMap<u32, Row>,
) -> FxHashMap<u32, Row> {
    let (function, mut found) = (program.function, FxHashMap::default());
    let mut entries = FxHashMap::from_iter([(BlockId(0), Row::default())]);
    let mut work = vec![BlockId(0)];
    while let Some(block) = work.pop() {
        let mut row = entries[&block].clone();
        for instruction in &function.block(block).instructions {
            let earlier = partners.get(&instruction.line).and_then(|line| remembered.get(line));
            match (directive(instruction).as_deref(), earlier) {
                (Some(_), Some(earlier)) => row = Row::clone(earlier),
                (Some(_), None) if partners.contains_key(&instruction.line) => {}
                (Some(["remember_state"]), _) => drop(remembered.insert(instruction.line, row.clone())),
                (Some(words), _) => row.apply(words, program),
                (None, _) if has_mask(instruction) => drop(found.insert(instruction.line, row.clone())),
                (None, _) => program
                    .model
                    .isa
                    .directives(program, instruction)
                    .iter()
                    .for_each(|word| row.apply(&[word], program)),
            }
        }
        for &next in program.cfg.successors(block) {
            match entries.get_mut(&next) {
                Some(known) if known.is_disputed || *known == row => continue,
                Some(known) => known.is_disputed = true,
                None => drop(entries.insert(next, row.clone())),
            }
            work.push(next);
        }
    }
    found.retain(|_, row| *row != Row::default());
    found
}
