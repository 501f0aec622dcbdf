//! Deciding a formula that may read memory and apply uninterpreted functions.
//!
//! A load becomes a choice among the stores before it and a byte of some unknown memory. Each such byte, and each
//! function value, becomes a variable of its own. That forgets that equal addresses hold equal bytes, so the fact is
//! added back for just the pairs that a model gets wrong.

use std::time::Duration;

use mirtv_term::stack::deeper;
use mirtv_term::{Bits, Evaluator, Op, Rewriter, Term, Valuation};
use rustc_hash::FxHashMap;

use crate::algebra::{check_guess, simplify};
use crate::{Answer, Budget, Patience, Work};

/// Values that make a formula true. Whatever it does not mention is zero.
#[derive(Default)]
pub struct Model<'a> {
    pub variables: FxHashMap<Term<'a>, Bits>,
    /// By memory variable and address.
    pub bytes: FxHashMap<(Term<'a>, Bits), u8>,
    functions: FxHashMap<(u64, Vec<Bits>), Bits>,
}

impl<'a> Valuation<'a> for &Model<'a> {
    fn variable(&mut self, variable: Term<'a>) -> Bits {
        self.variables.get(&variable).cloned().unwrap_or_else(|| Bits::zero(variable.width()))
    }

    fn byte(&mut self, memory: Term<'a>, address: &Bits) -> u8 {
        self.bytes.get(&(memory, address.clone())).copied().unwrap_or(0)
    }

    fn function(&mut self, function: u64, width: u32, args: &[Bits]) -> Bits {
        self.functions.get(&(function, args.to_vec())).cloned().unwrap_or_else(|| Bits::zero(width))
    }
}

/// An unknown memory or function.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Table<'a> {
    Memory(Term<'a>),
    Function(u64),
}

/// One look-up in a table, and the variable that stands for its result.
struct Lookup<'a> {
    table: Table<'a>,
    args: Vec<Term<'a>>,
    result: Term<'a>,
}

impl<'a> Lookup<'a> {
    fn agrees_with(&self, other: &Lookup<'a>) -> Term<'a> {
        let same = self.result.terms().all(self.args.iter().zip(&other.args).map(|(a, b)| a.equals(*b)));
        same.implies(self.result.equals(other.result))
    }
}

const FEW: usize = 8;

/// Beyond this many bytes read through stores, a formula is given up on.
const MOST_READS: usize = 200_000;

#[derive(Default)]
pub struct Flattener<'a> {
    done: FxHashMap<Term<'a>, Term<'a>>,
    bytes: FxHashMap<(Term<'a>, Term<'a>), Term<'a>>,
    lookups: Vec<Lookup<'a>>,
}

impl<'a> Flattener<'a> {
    fn look_up(&mut self, table: Table<'a>, args: Vec<Term<'a>>, like: Term<'a>, width: u32) -> Term<'a> {
        let result = like.terms().var(width);
        self.lookups.push(Lookup { table, args, result });
        result
    }

    /// `memory` and `address` are flat already.
    fn byte(&mut self, memory: Term<'a>, address: Term<'a>) -> Term<'a> {
        if let Some(&known) = self.bytes.get(&(memory, address)) {
            return known;
        } else if self.bytes.len() > MOST_READS {
            return memory.terms().zero(8);
        }
        let through = memory.read_through(address, |older, address| deeper(|| self.byte(older, address)));
        let byte = through.unwrap_or_else(|| self.look_up(Table::Memory(memory), vec![address], memory, 8));
        self.bytes.insert((memory, address), byte);
        byte
    }

    fn flatten(&mut self, term: Term<'a>) -> Term<'a> {
        if term.args().is_empty() && !matches!(term.op(), Op::Apply(_)) {
            return term;
        } else if let Some(&done) = self.done.get(&term) {
            return done;
        }
        let (terms, args): (_, Vec<_>) =
            (term.terms(), term.args().iter().map(|&arg| deeper(|| self.flatten(arg))).collect());
        let flat = match term.op() {
            Op::Load => {
                terms.concat((0..term.width() / 8).map(|i| self.byte(args[0], args[1].plus(i))).collect::<Vec<_>>())
            }
            Op::Apply(function) => self.look_up(Table::Function(function), args, term, term.width()),
            _ if args == term.args() => term,
            op => terms.build(op, term.width(), &args),
        };
        self.done.insert(term, flat);
        flat
    }

    /// The facts for functions that are applied only a few times, which are likelier needed than not.
    fn congruences(&self) -> Vec<Term<'a>> {
        let applied: Vec<_> =
            self.lookups.iter().filter(|lookup| matches!(lookup.table, Table::Function(_))).take(FEW + 1).collect();
        let pairs = (0..applied.len()).flat_map(|index| applied[..index].iter().map(move |other| (index, other)));
        let alike = pairs.filter(|&(index, other)| applied.len() <= FEW && applied[index].table == other.table);
        alike.map(|(index, other)| applied[index].agrees_with(other)).collect()
    }

    /// Fills in the model's tables, and gives the facts that it breaks.
    fn complete(&self, model: &mut Model<'a>) -> Vec<Term<'a>> {
        let (mut evaluator, mut broken) = (Evaluator::new(&*model), Vec::new());
        let mut seen: FxHashMap<(Table<'a>, Vec<Bits>), Vec<_>> = FxHashMap::default();
        for lookup in self.lookups.iter().filter(|lookup| model.variables.contains_key(&lookup.result)) {
            let at = lookup.args.iter().map(|&arg| evaluator.value(arg)).collect();
            let (value, others) = (evaluator.value(lookup.result), seen.entry((lookup.table, at)).or_default());
            for (other, _) in others.iter().filter(|other: &&(&Lookup, Bits)| other.1 != value).take(4) {
                broken.push(lookup.agrees_with(other));
            }
            others.push((lookup, value));
        }
        for ((table, mut at), mut found) in seen {
            let value = found.swap_remove(0).1;
            match table {
                Table::Memory(memory) => drop(model.bytes.insert((memory, at.swap_remove(0)), value.low() as u8)),
                Table::Function(function) => drop(model.functions.insert((function, at), value)),
            }
        }
        broken
    }
}

/// Looks for a model of `formula`.
pub fn satisfy<'a>(formula: Term<'a>, patience: Patience, budget: &Budget) -> Answer<Model<'a>> {
    if budget.is_spent() && !formula.is_const() {
        return Answer::Unknown;
    }
    let mut flattener = Flattener::default();
    let mut formula = flattener.flatten(formula);
    if flattener.bytes.len() > MOST_READS {
        // Each read has taken several terms.
        budget.charge(Work::Term, 4 * MOST_READS);
        return Answer::Unknown;
    }
    formula = formula & formula.terms().all(flattener.congruences());
    if matches!(patience, Patience::For(_)) {
        formula = simplify(formula, budget);
    }
    budget.charge(Work::Term, flattener.done.len() + flattener.bytes.len());
    let started = budget.spent();
    for round in 0.. {
        let patience = match patience {
            Patience::For(time) => Patience::For(time.saturating_sub(budget.spent() - started)),
            _ if round == 8 => break,
            counted => counted,
        };
        let variables = match formula.value() {
            Some(value) if value.is_zero() => return Answer::Unsatisfiable,
            Some(_) => FxHashMap::default(),
            None if let Some(guess) = (patience > Patience::Brief).then(|| check_guess(formula, budget)).flatten() => {
                guess
            }
            None => match crate::check(formula, patience, budget) {
                Answer::Satisfiable(variables) => variables,
                Answer::Unsatisfiable => return Answer::Unsatisfiable,
                Answer::Unknown => break,
            },
        };
        let mut model = Model { variables, ..Model::default() };
        let broken = flattener.complete(&mut model);
        if broken.is_empty() {
            return Answer::Satisfiable(model);
        }
        formula = formula & formula.terms().all(broken);
    }
    Answer::Unknown
}

/// A conjunction of which most seldom matters.
pub struct Problem<'a> {
    pub core: Term<'a>,
    pub rest: Vec<Term<'a>>,
}

impl<'a> Problem<'a> {
    pub fn formula(&self) -> Term<'a> {
        self.core & self.core.terms().all(self.rest.iter().copied())
    }

    pub fn substitute(&self, values: &FxHashMap<Term<'a>, Term<'a>>) -> Problem<'a> {
        let mut rewriter = Rewriter::default();
        let mut rewrite = |term| rewriter.rewrite(term, &mut |node| values.get(&node).copied());
        Problem { core: rewrite(self.core), rest: self.rest.iter().map(|&term| rewrite(term)).collect() }
    }

    /// Solves the core, and adds only those of the rest that a model breaks. `enough` sees each model on the way, and
    /// may settle for it.
    pub fn solve(self, time: Duration, budget: &Budget, mut enough: impl FnMut(&mut Model<'a>) -> bool) -> Answer<()> {
        let (Problem { mut core, mut rest }, started) = (self, budget.spent());
        loop {
            let mut model = match satisfy(core, Patience::For(time.saturating_sub(budget.spent() - started)), budget) {
                Answer::Satisfiable(model) => model,
                Answer::Unsatisfiable => return Answer::Unsatisfiable,
                Answer::Unknown => return Answer::Unknown,
            };
            let mut evaluator = Evaluator::new(&model);
            let broken: Vec<_> = rest.extract_if(.., |term| !evaluator.holds(*term)).collect();
            budget.charge(Work::Visit, evaluator.count());
            if enough(&mut model) || broken.is_empty() {
                return Answer::Satisfiable(());
            }
            core = core & core.terms().all(broken);
        }
    }
}
