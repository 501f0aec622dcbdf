//! A pair's obligations as one SMT-LIB script, built with the simplifier switched off, for another solver to check.
//!
//! The script is unsatisfiable only if the output refines the input. It rests on the meanings of opcodes and on the
//! way that obligations are drawn up, but on none of our own proofs.

use mirtv_check::pair::Pair;
use mirtv_machine::ObjectKey;
use mirtv_solver::{Answer, Budget, Lemmas, Patience, satisfy};
use mirtv_term::stack::deeper;
use mirtv_term::{Op, Term};
use rustc_hash::FxHashMap;

use crate::walk::{Strategy, Survey, Walked};

/// Spells loads out byte by byte, with an uninterpreted function for each unknown memory.
#[derive(Default)]
struct Bytes<'a> {
    /// The bytes of the constant pool, by address. With no simplifier, a load cannot tell that it reads them.
    pool: Vec<(Term<'a>, u8)>,
    done: FxHashMap<Term<'a>, Term<'a>>,
    read: FxHashMap<(Term<'a>, Term<'a>), Term<'a>>,
}

impl<'a> Bytes<'a> {
    fn byte(&mut self, memory: Term<'a>, address: Term<'a>) -> Term<'a> {
        if let Some(&known) = self.read.get(&(memory, address)) {
            return known;
        }
        let byte =
            memory.read_through(address, |older, address| deeper(|| self.byte(older, address))).unwrap_or_else(|| {
                let unknown = memory.terms().apply(&format!("memory {}", memory.id()), 8, &[address]);
                let pool = self.pool.iter().filter(|known| known.0.width() == address.width());
                pool.fold(unknown, |other, &(at, byte)| address.equals(at).select(other.like(byte), other))
            });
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
                terms.concat((0..term.width() / 8).map(|at| self.byte(args[0], args[1].plus(at))).collect::<Vec<_>>())
            }
            _ if args == term.args() => term,
            op => terms.build(op, term.width(), &args),
        };
        *self.done.entry(term).or_insert(spelled)
    }
}

/// The script for one way of making the input's choices. Those that are left open are quantified.
fn script(pair: &Pair, makes_choices: bool, is_verbatim: bool, budget: &Budget) -> Option<String> {
    let programs = pair.programs();
    let strategy = Strategy { takes_offers: makes_choices, makes_choices, ..Strategy::eager(programs) };
    let write = |Walked { obligations, .. }: Walked| {
        let violation = obligations.violation();
        let is_sound = match makes_choices {
            // Any way of choosing is sound, but a poor one would give a script that can be satisfied.
            true => {
                !violation.has_choice()
                    && matches!(satisfy(violation, Patience::Moderate, budget), Answer::Unsatisfiable)
            }
            false => !violation.has_choice() || obligations.may_choose_last(),
        };
        let objects = obligations.prover().objects.all();
        let entries = objects.into_iter().filter(|object| matches!(object.key, ObjectKey::Pool(_)));
        let pool = entries.flat_map(|entry| entry.known_bytes().collect::<Vec<_>>()).collect();
        (is_sound && !obligations.is_partial())
            .then(|| mirtv_solver::certificate(Bytes { pool, ..Bytes::default() }.spell_out(violation)))
    };
    Survey::of(programs, budget)
        .walk(programs, (&Lemmas::default(), budget), strategy, None, is_verbatim, write)
        .ok()?
}

/// `None` if the proof has a part that no such script can stand for.
pub fn of(pair: &Pair, budget: &Budget) -> Option<String> {
    let quantified = script(pair, false, true, budget);
    match &quantified {
        Some(script) if !script.contains("(forall ") => quantified,
        _ => script(pair, true, true, budget).or(quantified),
    }
}
