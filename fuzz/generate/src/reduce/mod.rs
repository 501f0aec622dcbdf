//! Shrinks a function while it keeps failing.
//!
//! An edit need not keep the function's meaning, and only tries to keep it valid: whoever tests a candidate turns down
//! the ones that are not.

mod edits;
mod registers;
mod tidy;

use mirtv_ir::Function;

use edits::Edit;

/// How many candidates are offered at once. One run of llc costs as much as reading dozens of functions.
const OFFERED: usize = 48;

/// The smallest function that edits lead to. `first_failing` is given candidates, smallest first, and says which is the
/// first that still fails, if any does.
pub fn reduce<E>(
    mut function: Function,
    triple: &str,
    mut first_failing: impl FnMut(&[Function]) -> Result<Option<usize>, E>,
) -> Result<Function, E> {
    let (mut start, mut has_shrunk) = (0, false);
    loop {
        let edits = Edit::all(&function);
        if start >= edits.len() {
            if !std::mem::take(&mut has_shrunk) {
                return Ok(function);
            }
            start = 0;
        }
        let limit = size(&function);
        let (mut candidates, mut next) = (Vec::new(), start);
        while candidates.len() < OFFERED && next < edits.len() {
            let edited = edits[next].apply(&function, triple);
            candidates.extend(edited.filter(|edited| size(edited) < limit && !candidates.contains(edited)));
            next += 1;
        }
        candidates.sort_by_cached_key(size);
        match if candidates.is_empty() { None } else { first_failing(&candidates)? } {
            Some(index) => (function, has_shrunk) = (candidates.swap_remove(index), true),
            None => start = next,
        }
    }
}

/// Every edit that is taken lowers this, so the search ends.
fn size(function: &Function) -> usize {
    let instructions = function.instructions();
    let sizes = instructions.map(|it| 4 + it.operands.len() + it.memory.len() + it.flags.iter().count());
    sizes.sum::<usize>() + function.blocks.len()
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use mirtv_ir::File;

    use super::*;
    use crate::{Profile, Target};

    #[test]
    fn little_is_left_but_what_the_test_needs() {
        let profile = Profile { statements: 20, depth: 2, vectors: false, ..Profile::tiny(Target::AArch64) };
        let multiplies = |function: &Function| function.instructions().any(|found| found.opcode == "G_MUL");
        let mut reduced = 0;
        for seed in 0..40 {
            let text = crate::mir(&[crate::Function::from_seed(&profile, seed)]).unwrap();
            let file = File::parse(&text).unwrap();
            let Some(function) = Some(file.functions[0].parse(&file.module).unwrap()).filter(multiplies) else {
                continue;
            };
            let test = |candidates: &[Function]| Ok::<_, Infallible>(candidates.iter().position(multiplies));
            let Ok(small) = reduce(function, "aarch64", test);
            let shown = small.display(&file.module);
            assert!(multiplies(&small) && small.instructions().count() <= 8, "seed {seed}: {shown}");
            reduced += 1;
        }
        assert!(reduced >= 5);
    }
}
