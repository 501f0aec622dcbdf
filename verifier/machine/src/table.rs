//! The table of opcodes that have a meaning.

use std::any::Any;
use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use mirtv_ir::Name;
use rustc_hash::FxHashMap;

use crate::{Result, Step};

/// `%0 = MIRTV_INPUT 1` gives both sides the same arbitrary value. With 1 and not 0, each lane may also be poison.
pub const INPUT: &str = "MIRTV_INPUT";

pub type Meaning = dyn for<'s, 'a> Fn(&mut Step<'s, 'a>) -> Result<()> + Send + Sync;

/// How an opcode's meaning is compared with something that we did not write.
#[derive(Clone, Debug)]
pub enum Check {
    /// It is run under an emulator, with operands as this form describes them.
    Form(Cow<'static, str>),
    /// It is compared with the pseudocode in its manual, with operands as this value of its target's describes them.
    Pseudocode(Arc<dyn Any + Send + Sync>),
    /// It cannot be run, for this reason.
    Untestable(&'static str),
}

impl From<&'static str> for Check {
    fn from(form: &'static str) -> Check {
        Check::Form(form.into())
    }
}

impl From<String> for Check {
    fn from(form: String) -> Check {
        Check::Form(form.into())
    }
}

pub struct Opcode {
    pub meaning: Box<Meaning>,
    pub check: Check,
}

/// Opcodes by name. An intrinsic goes by its own name (`llvm.trap`), and a runtime routine by `&` and its name.
#[derive(Default)]
pub struct Table {
    opcodes: FxHashMap<Name, Opcode>,
    deferred: FxHashMap<Prefix, Deferred>,
    /// By a stem and `*`.
    families: Vec<(Name, Opcode)>,
    /// For functions with floats such as `bf16`: runs an instruction that its row does not suit, and says whether it did.
    pub special_formats: Option<fn(&mut Step) -> Result<bool>>,
}

/// The first bytes of an opcode.
type Prefix = [u8; 3];

type AddRows = dyn Fn(&mut Table) + Send + Sync;

/// Rows with one prefix, which are made when an opcode with that prefix is first missed.
#[derive(Default)]
struct Deferred {
    makers: Vec<Box<AddRows>>,
    rows: OnceLock<FxHashMap<Name, Opcode>>,
}

fn prefix(name: &str) -> Option<Prefix> {
    name.as_bytes().first_chunk().copied()
}

impl Table {
    pub fn add(
        &mut self,
        name: impl Into<Name>,
        check: impl Into<Check>,
        meaning: impl for<'s, 'a> Fn(&mut Step<'s, 'a>) -> Result<()> + Send + Sync + 'static,
    ) {
        let name = name.into();
        let earlier = self.opcodes.insert(name.clone(), Opcode { meaning: Box::new(meaning), check: check.into() });
        assert!(earlier.is_none(), "{name} has two meanings");
    }

    /// Gives one meaning to every name that begins with `stem` and has no row of its own.
    pub fn add_family(
        &mut self,
        stem: &str,
        check: impl Into<Check>,
        meaning: impl for<'s, 'a> Fn(&mut Step<'s, 'a>) -> Result<()> + Send + Sync + 'static,
    ) {
        self.families.push((format!("{stem}*").into(), Opcode { meaning: Box::new(meaning), check: check.into() }));
    }

    /// Gives a generic opcode a target's own meaning, which may call the one that it had.
    pub fn wrap(
        &mut self,
        name: &str,
        meaning: impl for<'s, 'a> Fn(&mut Step<'s, 'a>, &Meaning) -> Result<()> + Send + Sync + 'static,
    ) {
        let generic = self.opcodes.remove(name).unwrap_or_else(|| panic!("{name} has no meaning to wrap"));
        let check = Check::Untestable("this target has its own meaning for it, which no emulator runs");
        self.add(name, check, move |cx| meaning(cx, &*generic.meaning));
    }

    /// Leaves `add` until its rows are needed, since a run meets few of a target's thousands of opcodes. Their names
    /// must all begin with `stem`, which has at least three letters.
    pub fn defer(&mut self, stem: &str, add: impl Fn(&mut Table) + Send + Sync + 'static) {
        let prefix = prefix(stem).unwrap_or_else(|| panic!("the stem `{stem}` is too short"));
        self.deferred.entry(prefix).or_default().makers.push(Box::new(add));
    }

    fn deferred_rows(&self, key: Prefix) -> Option<&FxHashMap<Name, Opcode>> {
        let Deferred { makers, rows } = self.deferred.get(&key)?;
        Some(rows.get_or_init(|| {
            let mut made = Table::default();
            makers.iter().for_each(|add| add(&mut made));
            for name in made.opcodes.keys() {
                assert_eq!(prefix(name), Some(key), "{name} does not begin with its stem");
                assert!(!self.opcodes.contains_key(name), "{name} has two meanings");
            }
            made.opcodes
        }))
    }

    pub fn get(&self, name: &str) -> Option<&Opcode> {
        let family = || self.families.iter().find(|(stem, _)| name.starts_with(stem.trim_end_matches('*')));
        self.opcodes.get(name).or_else(|| self.deferred_rows(prefix(name)?)?.get(name)).or_else(|| Some(&family()?.1))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Opcode)> {
        let families = self.families.iter().map(|(name, opcode)| (name, opcode));
        self.opcodes
            .iter()
            .chain(families)
            .chain(self.deferred.keys().filter_map(|&key| self.deferred_rows(key)).flatten())
    }
}
