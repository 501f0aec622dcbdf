//! What constant objects hold.

use mirtv_ir::{Name, Symbol};
use mirtv_term::Term;

use super::Objects;
use crate::Program;

impl<'a> Objects<'a> {
    /// What the file says is at `address`, if it says so for every byte.
    pub fn constant_at(&self, program: &Program<'a>, address: Term<'a>, bytes: u32) -> Option<Term<'a>> {
        self.constant_with(program, address, bytes, |_| None)
    }

    /// As [`Objects::constant_at`], with what `undefined` gives for the address of a byte that has no value.
    pub(crate) fn constant_with(
        &self,
        program: &Program<'a>,
        address: Term<'a>,
        bytes: u32,
        mut undefined: impl FnMut(Term<'a>) -> Option<Term<'a>>,
    ) -> Option<Term<'a>> {
        let (object, offset) = self.resolve(address).filter(|(object, offset)| object.holds(*offset, bytes.into()))?;
        if let Some(word) = self.linked_value(program, &object.key, address.width()) {
            return Some(word.extract(8 * offset as u32, 8 * bytes));
        }
        let (contents, pointer_bytes) = (object.contents?, u64::from(address.width() / 8));
        let is_thread_local = |name: &Name| program.module.globals.get(name).is_some_and(|global| global.thread_local);
        let byte =
            |at: u64| match contents.addresses.iter().find(|(start, ..)| (*start..start + pointer_bytes).contains(&at))
            {
                // One word cannot hold each thread's address.
                Some((_, Symbol::Global(name), _)) if is_thread_local(name) => None,
                Some((start, symbol, addend)) => Some(
                    self.address(program, symbol, address.width()).ok()?.plus(*addend).lane((at - start) as u32, 8),
                ),
                None => match contents.bytes.get(at as usize)? {
                    Some(byte) => Some(self.terms.int(8, *byte)),
                    None => undefined(object.start().advance(at)),
                },
            };
        let found: Option<Vec<_>> = (offset as u64..offset as u64 + u64::from(bytes)).map(byte).collect();
        Some(self.terms.concat(found?))
    }
}
