//! Return addresses that carry a signature while they lie in the frame.
//!
//! Nothing is known of a signature, but that it comes off again with the key and the stack pointer that made it. That
//! holds on a processor which ignores these instructions too.

use mirtv_term::Term;

use crate::Program;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    A,
    B,
}

impl Key {
    /// The one that a function's attributes ask for.
    pub fn of(program: &Program) -> Key {
        let is_second = program.attribute("sign-return-address-key") == Some("b_key");
        if is_second || program.attribute("ptrauth-returns").is_some() { Key::B } else { Key::A }
    }

    fn apply<'a>(self, name: &str, address: Term<'a>, stack_pointer: Term<'a>) -> Term<'a> {
        let key = address.terms().truth(self == Key::B);
        address.terms().apply(name, address.width(), &[address, stack_pointer, key])
    }

    pub fn sign<'a>(self, address: Term<'a>, stack_pointer: Term<'a>) -> Term<'a> {
        self.apply("signed", address, stack_pointer)
    }

    pub fn authenticate<'a>(self, address: Term<'a>, stack_pointer: Term<'a>) -> Term<'a> {
        match *address.args() {
            [plain, _, _] if plain.width() == address.width() && self.sign(plain, stack_pointer) == address => plain,
            _ => self.apply("authenticated", address, stack_pointer),
        }
    }
}
