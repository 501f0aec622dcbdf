//! The functions that the machine outliner makes, and those that call them.
//!
//! An outlined function keeps to no calling convention, so it is checked as a part of each caller.

use mirtv_ir::FunctionText;
use mirtv_verifier::is_outlined;

use crate::source::{Side, Source};

/// The names of the outlined functions that a function's text mentions.
pub(crate) fn mentions<'t>(function: &'t FunctionText) -> impl Iterator<Item = &'t str> {
    function.text.match_indices("@OUTLINED_").filter_map(|(at, _)| {
        let mut words = function.text[at + 1..].split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        words.next().filter(|name| is_outlined(name))
    })
}

impl<'t> Side<'t> {
    /// The outlined functions of its file that the function calls, directly or through others.
    pub fn callees(&self) -> Vec<&'t FunctionText<'t>> {
        let (mut found, mut work) = (Vec::<&FunctionText>::new(), vec![self.function]);
        while let Some(caller) = work.pop() {
            for callee in mentions(caller).filter_map(|name| self.source.find(name)) {
                if found.iter().all(|known| known.name != callee.name) {
                    found.push(callee);
                    work.push(callee);
                }
            }
        }
        found
    }
}

impl Source<'_> {
    /// The ordinary functions that call an outlined one, directly or through others.
    pub fn callers(&self, name: &str) -> impl Iterator<Item = &FunctionText<'_>> {
        let ordinary =
            self.functions().iter().filter(|it| !is_outlined(&it.name) || self.module().is_exported(&it.name));
        ordinary.filter(move |function| self.side(function).callees().iter().any(|callee| callee.name == name))
    }
}
