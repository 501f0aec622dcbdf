//! A pair's obligations as one SMT-LIB script, for another solver to check.
//!
//! The script asks whether an obligation can fail, or a rewrite that the simplifier made on the way to them can. So it
//! rests on the meanings of opcodes and on the checker, but not on the simplifier or on our provers.

use mirtv_check::pair::Pair;
use mirtv_solver::{Budget, Lemmas};
use mirtv_term::stack::deeper;
use mirtv_term::{MEMORY, Op, Term};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::judge::{Judge, Judgement};
use crate::walk::{Strategy, Survey, Walked};

/// Spells loads out byte by byte, with an uninterpreted function for each unknown memory.
#[derive(Default)]
struct Bytes<'a> {
    /// Puts a plain variable for each of the input's choices.
    frees_choices: bool,
    done: FxHashMap<Term<'a>, Term<'a>>,
    read: FxHashMap<(Term<'a>, Term<'a>), Term<'a>>,
}

impl<'a> Bytes<'a> {
    fn byte(&mut self, memory: Term<'a>, address: Term<'a>) -> Term<'a> {
        if let Some(&known) = self.read.get(&(memory, address)) {
            return known;
        }
        let byte = memory
            .read_through(address, |older, address| deeper(|| self.byte(older, address)))
            .unwrap_or_else(|| memory.terms().apply(&format!("memory {}", memory.id()), 8, &[address]));
        *self.read.entry((memory, address)).or_insert(byte)
    }

    fn spell_out(&mut self, term: Term<'a>) -> Term<'a> {
        if let Some(&done) = self.done.get(&term) {
            return done;
        }
        let (terms, args): (_, Vec<_>) =
            (term.terms(), term.args().iter().map(|&arg| deeper(|| self.spell_out(arg))).collect());
        let spelled = match term.op() {
            Op::Load => {
                let bytes: Vec<_> = (0..term.width() / 8).map(|at| self.byte(args[0], args[1].advance(at))).collect();
                if let [only] = bytes[..] { only } else { terms.node(Op::Concat, term.width(), &bytes) }
            }
            Op::Var(_) if self.frees_choices && term.has_choice() => terms.var(term.width()),
            _ if args == term.args() => term,
            op => terms.node(op, term.width(), &args),
        };
        *self.done.entry(term).or_insert(spelled)
    }
}

/// That some rewrite so far can be wrong, those of this function included. Memories are compared at `probe`.
fn wrong_rewrite<'a>(facts: Term<'a>, probe: Term<'a>) -> Term<'a> {
    let (terms, mut bytes) = (facts.terms(), Bytes { frees_choices: true, ..Bytes::default() });
    let (mut wrong, mut seen) = (terms.truth(false), FxHashSet::default());
    while let equalities @ [_, ..] = &terms.take_equalities()[..] {
        for &both in equalities.iter().filter(|&&both| seen.insert(both)) {
            let read =
                |term: Term<'a>| if term.width() == MEMORY { terms.node(Op::Load, 8, &[term, probe]) } else { term };
            let spelled = both.map(|term| bytes.spell_out(read(term)));
            if spelled[0] != spelled[1] {
                let differs = terms.node(Op::Not, 1, &[terms.node(Op::Eq, 1, &spelled)]);
                wrong = terms.node(Op::Or, 1, &[wrong, differs]);
            }
        }
    }
    terms.node(Op::And, 1, &[facts, wrong])
}

/// `None` if no script can stand for the obligations. If the pair has no proof, they are those of a plain walk.
pub fn of(pair: &Pair, budget: &Budget) -> Option<String> {
    let (programs, lemmas) = (pair.programs(), Lemmas::default());
    let mut judge = Judge::new(pair, &lemmas, budget, false, false);
    let is_proved = matches!(judge.decide(), Ok(Judgement::Proved(..)));
    let strategy = judge.strategy.filter(|_| is_proved).unwrap_or_else(|| Strategy::eager(programs));
    let write = |Walked { mut obligations, .. }: Walked| {
        obligations.assume_known_bits();
        let (violation, objects) = (obligations.violation(), obligations.prover().objects);
        if obligations.is_partial() || violation.has_choice() && !obligations.may_choose_last() {
            return None;
        }
        let (terms, violation) = (objects.terms(), Bytes::default().spell_out(violation));
        let wrong =
            wrong_rewrite(terms.all(objects.facts(&objects.all())), terms.var(programs[0].model.isa.pointer_bits()));
        Some(mirtv_solver::certificate(terms.node(Op::Or, 1, &[violation, wrong])))
    };
    let budget = budget.another(budget.allowed());
    Survey::of(programs, &budget).walk(programs, (&lemmas, &budget), strategy, None, true, write).ok()?
}
