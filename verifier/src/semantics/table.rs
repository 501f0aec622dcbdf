//! The table of opcodes that have a meaning.

use std::borrow::Cow;

use mirtv_ir::Name;
use rustc_hash::FxHashMap;

use crate::machine::{Result, Step};

pub type Meaning = dyn for<'s, 'a> Fn(&mut Step<'s, 'a>) -> Result<()> + Send + Sync;

/// How an opcode's meaning is compared with something that we did not write.
#[derive(Clone, Debug)]
pub enum Check {
    /// It is run under an emulator, with operands as this form describes them.
    Form(Cow<'static, str>),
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

    pub fn get(&self, name: &str) -> Option<&Opcode> {
        self.opcodes.get(name)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Name, &Opcode)> {
        self.opcodes.iter()
    }
}
