//! A query as a stand-alone script in standard SMT-LIB, for any solver of bit-vectors and floats.
//!
//! Each node is a definition of its own, so a script grows with the graph and not with the tree. Truth values are
//! vectors of one bit, as they are in terms.

use mirtv_term::stack::deeper;
use mirtv_term::{Bits, FloatFormat, FloatOp, Op, Rounding, Term, walk};
use rustc_hash::{FxHashMap, FxHashSet};
use smtlib_lowlevel::Storage;
use smtlib_lowlevel::ast::{
    self, Command, FunctionDef, Identifier, Index, QualIdentifier, Script, Sort, SortedVar, SpecConstant,
};
use smtlib_lowlevel::lexicon::{Binary, Numeral, Symbol};

use crate::expand::{convertible, expand};

type Expression<'st> = &'st ast::Term<'st>;

/// A script whose answer is `sat` exactly if `formula` can be true.
pub fn write(formula: Term) -> String {
    script(formula, &[])
}

/// A script whose answer is `sat` exactly if `formula` can be true whatever the choices in it are.
pub fn certificate(formula: Term) -> String {
    let mut choices = Vec::new();
    walk([formula], |term| {
        choices.extend((term.is_var() && term.has_choice()).then_some(term));
        term.has_choice()
    });
    script(formula, &choices)
}

fn script<'a>(formula: Term<'a>, choices: &[Term<'a>]) -> String {
    let (storage, (commands, names, functions, bound)) = (Storage::new(), Default::default());
    let mut writer = Writer { storage: &storage, commands, names, functions, bound, has_floats: false };
    let bound: Vec<_> = choices.iter().map(|&choice| writer.bind(choice)).collect();
    writer.bound = storage.alloc_slice(&bound);
    let assertion = writer.truth(formula);
    let assertion = writer.for_all(assertion, formula);
    let features =
        [(choices.is_empty(), "QF_"), (!writer.functions.is_empty(), "UF"), (true, "BV"), (writer.has_floats, "FP")];
    let logic: String = features.iter().filter(|feature| feature.0).map(|feature| feature.1).collect();
    let logic = Command::SetLogic(Symbol(&logic));
    let commands = [&[logic], &writer.commands[..], &[Command::Assert(assertion), Command::CheckSat]].concat();
    format!("{}\n", Script(&commands))
}

struct Writer<'st, 'a> {
    storage: &'st Storage,
    commands: Vec<Command<'st>>,
    names: FxHashMap<Term<'a>, Expression<'st>>,
    /// The uninterpreted functions that have been declared.
    functions: FxHashSet<&'st str>,
    /// The variables that are quantified. A term with a choice in it is a function of them all.
    bound: &'st [SortedVar<'st>],
    has_floats: bool,
}

fn mode(rounding: Rounding) -> &'static str {
    match rounding {
        Rounding::NearestEven => "RNE",
        Rounding::NearestAway => "RNA",
        Rounding::Up => "RTP",
        Rounding::Down => "RTN",
        Rounding::TowardZero => "RTZ",
    }
}

/// The indices of the float sort of this width.
fn format_indices(width: u32) -> [u32; 2] {
    let format = FloatFormat::expect(width);
    [format.exponent_bits, format.fraction_bits + 1]
}

impl<'st, 'a> Writer<'st, 'a> {
    fn identifier(&self, name: &'st str, indices: &[u32]) -> Identifier<'st> {
        let indices: Vec<_> = indices.iter().map(|&index| Index::Numeral(Numeral::from_u128(index.into()))).collect();
        match indices[..] {
            [] => Identifier::Simple(Symbol(name)),
            _ => Identifier::Indexed(Symbol(name), self.storage.alloc_slice(&indices)),
        }
    }

    fn indexed(&self, name: &'st str, indices: &[u32], args: &[Expression<'st>]) -> Expression<'st> {
        let function = QualIdentifier::Identifier(self.identifier(name, indices));
        self.storage.alloc_term(match args {
            [] => ast::Term::Identifier(function),
            _ => ast::Term::Application(function, self.storage.alloc_slice(args)),
        })
    }

    fn call(&self, name: &'st str, args: &[Expression<'st>]) -> Expression<'st> {
        self.indexed(name, &[], args)
    }

    fn constant(&self, value: &Bits) -> Expression<'st> {
        let digits = self.storage.alloc_str(&format!("#b{:01$b}", value.to_big(), value.width() as usize));
        self.storage.alloc_term(ast::Term::SpecConstant(SpecConstant::Binary(Binary(digits))))
    }

    fn bit(&self, truth: Expression<'st>) -> Expression<'st> {
        self.call("ite", &[truth, self.constant(&true.into()), self.constant(&false.into())])
    }

    fn sort(&self, width: u32) -> Sort<'st> {
        Sort::Sort(self.identifier("BitVec", &[width]))
    }

    fn bind(&mut self, choice: Term<'a>) -> SortedVar<'st> {
        let name = self.storage.alloc_str(&format!("c{}", self.names.len()));
        self.names.insert(choice, self.call(name, &[]));
        SortedVar(Symbol(name), self.sort(choice.width()))
    }

    fn parameters(&self, term: Term) -> &'st [SortedVar<'st>] {
        if term.has_choice() { self.bound } else { &[] }
    }

    /// Closes a claim about `term`.
    fn for_all(&self, claim: Expression<'st>, term: Term) -> Expression<'st> {
        match self.parameters(term) {
            [] => claim,
            bound => self.storage.alloc_term(ast::Term::Forall(bound, claim)),
        }
    }

    fn uninterpreted(
        &mut self,
        name: &'st str,
        sorts: &[Sort<'st>],
        width: u32,
        args: &[Expression<'st>],
    ) -> Expression<'st> {
        if self.functions.insert(name) {
            self.commands.push(Command::DeclareFun(Symbol(name), self.storage.alloc_slice(sorts), self.sort(width)));
        }
        self.call(name, args)
    }

    /// A new name for a bit-vector like `term`, which is free if it has no `value`.
    fn name(&mut self, term: Term, value: Option<Expression<'st>>) -> Expression<'st> {
        let name =
            self.storage.alloc_str(&format!("{}{}", if value.is_some() { 't' } else { 'v' }, self.commands.len()));
        let (sort, parameters) = (self.sort(term.width()), self.parameters(term));
        let (args, sorts): (Vec<_>, Vec<_>) =
            parameters.iter().map(|bound| (self.call(bound.0.0, &[]), bound.1)).unzip();
        self.commands.push(match value {
            Some(value) => Command::DefineFun(FunctionDef(Symbol(name), parameters, sort, value)),
            None if args.is_empty() => Command::DeclareConst(Symbol(name), sort),
            None => return self.uninterpreted(name, &sorts, term.width(), &args),
        });
        self.call(name, &args)
    }

    fn truth(&mut self, term: Term<'a>) -> Expression<'st> {
        let bit = self.vector(term);
        self.call("=", &[bit, self.constant(&true.into())])
    }

    fn vector(&mut self, term: Term<'a>) -> Expression<'st> {
        if let Some(&known) = self.names.get(&term) {
            return known;
        }
        let name = match (term.value(), term.op()) {
            (Some(value), _) => self.constant(value),
            (_, Op::Var(_)) => self.name(term, None),
            _ if let Some(expanded) = expand(term) => self.vector(expanded),
            (_, op) => {
                let value = if let Op::Float(op) = op { self.float_operation(op, term) } else { self.operation(term) };
                self.name(term, Some(value))
            }
        };
        self.names.insert(term, name);
        name
    }

    fn operation(&mut self, term: Term<'a>) -> Expression<'st> {
        let (width, args): (_, Vec<_>) =
            (term.width(), term.args().iter().map(|&arg| deeper(|| self.vector(arg))).collect());
        let name = match term.op() {
            Op::Not => "bvnot",
            Op::And => "bvand",
            Op::Or => "bvor",
            Op::Xor => "bvxor",
            Op::Neg => "bvneg",
            Op::Add => "bvadd",
            Op::Mul => "bvmul",
            Op::Shl => "bvshl",
            Op::LShr => "bvlshr",
            Op::AShr => "bvashr",
            Op::UDiv => return self.quotient("bvudiv", &args, width),
            Op::SDiv => return self.quotient("bvsdiv", &args, width),
            Op::Eq => return self.bit(self.call("=", &args)),
            Op::Ult => return self.bit(self.call("bvult", &args)),
            Op::Slt => return self.bit(self.call("bvslt", &args)),
            Op::Extract(low) => return self.indexed("extract", &[low + width - 1, low], &args),
            Op::Repeat => return self.indexed("repeat", &[width], &args),
            Op::Concat => return args[1..].iter().fold(args[0], |low, &high| self.call("concat", &[high, low])),
            Op::Apply(function) => {
                let sorts: Vec<_> = term.args().iter().map(|arg| self.sort(arg.width())).collect();
                return self.uninterpreted(self.storage.alloc_str(&format!("f{function:x}")), &sorts, width, &args);
            }
            Op::Ite => {
                let condition = self.truth(term.arg(0));
                return self.call("ite", &[condition, args[1], args[2]]);
            }
            op => unreachable!("{op:?} is not for the solver"),
        };
        self.call(name, &args)
    }

    fn quotient(&self, name: &'st str, args: &[Expression<'st>], width: u32) -> Expression<'st> {
        let zero = self.constant(&Bits::zero(width));
        self.call("ite", &[self.call("=", &[args[1], zero]), zero, self.call(name, args)])
    }

    fn float(&mut self, term: Term<'a>) -> Expression<'st> {
        let bits = self.vector(term);
        self.indexed("to_fp", &format_indices(term.width()), &[bits])
    }

    fn float_operation(&mut self, op: FloatOp, term: Term<'a>) -> Expression<'st> {
        self.has_floats = true;
        let rounding = if let FloatOp::Round(rounding) = op { rounding } else { Rounding::NearestEven };
        let mut args = vec![self.call(mode(rounding), &[])];
        match op {
            FloatOp::FromInt { signed } => args.push(self.vector(convertible(term.arg(0), signed))),
            _ => args.extend(term.args().iter().map(|&arg| self.float(arg))),
        }
        let result = match op {
            FloatOp::Add => self.call("fp.add", &args),
            FloatOp::Mul => self.call("fp.mul", &args),
            FloatOp::Div => self.call("fp.div", &args),
            FloatOp::Fma => self.call("fp.fma", &args),
            FloatOp::Sqrt => self.call("fp.sqrt", &args),
            FloatOp::Round(_) => self.call("fp.roundToIntegral", &args),
            FloatOp::FromInt { signed: false } => self.indexed("to_fp_unsigned", &format_indices(term.width()), &args),
            FloatOp::FromInt { .. } | FloatOp::Convert => self.indexed("to_fp", &format_indices(term.width()), &args),
            FloatOp::Compare(outcomes) => {
                let tests =
                    [(1, "fp.eq"), (2, "fp.gt"), (4, "fp.lt")].into_iter().filter(|test| outcomes & test.0 != 0);
                let any = tests.map(|test| self.call(test.1, &args[1..])).reduce(|a, b| self.call("or", &[a, b]));
                return self.bit(any.unwrap_or_else(|| self.call("false", &[])));
            }
            FloatOp::ToInt { .. } => unreachable!("it is expanded"),
        };
        self.encoding(result, term)
    }

    /// The standard has no function from a float to its bits, so they are a variable that is asserted to encode it.
    fn encoding(&mut self, float: Expression<'st>, term: Term) -> Expression<'st> {
        let (bits, format) = (self.name(term, None), term.format());
        let decoded = self.indexed("to_fp", &format_indices(format.width()), &[bits]);
        self.commands.push(Command::Assert(self.for_all(self.call("=", &[decoded, float]), term)));
        self.call("ite", &[self.call("fp.isNaN", &[decoded]), self.constant(&format.default_nan()), bits])
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use z3::{SatResult, Solver};

    use crate::Budget;
    use crate::{Answer, Patience, check};
    use mirtv_term::grow::Grower;
    use mirtv_term::samples::Sampled;
    use mirtv_term::{Evaluator, Term, Terms, walk};

    /// Fixes the variables, and asks whether the term has its value and whether it has another.
    fn assert_scripts_agree(term: Term, seed: u64) {
        let (terms, mut evaluator) = (term.terms(), Evaluator::new(Sampled { seed, opaque_memory: false }));
        let mut fixed = terms.truth(true);
        walk([term], |node| {
            if node.is_var() {
                fixed = fixed & node.equals(terms.constant(evaluator.value(node)));
            }
            true
        });
        let agrees = term.equals(terms.constant(evaluator.value(term)));
        let budget = Budget::new(Duration::from_secs(600), true, 2000);
        let answers = [agrees, !agrees].map(|claim| check(fixed & claim, Patience::For(budget.left()), &budget));
        assert!(matches!(answers, [Answer::Satisfiable(_), Answer::Unsatisfiable]));
        assert_eq!(budget.effort().solver_queries, 2);
        let scripts = budget.queries.expect("they are kept").into_inner();
        assert_eq!(scripts.len(), 2);
        for (script, expected) in scripts.into_iter().zip([SatResult::Sat, SatResult::Unsat]) {
            // Z3 says nothing of a script that it cannot parse, but then has too few assertions.
            let solver = Solver::new();
            solver.from_string(script.as_str());
            assert_eq!(solver.get_assertions().len(), script.matches("(assert ").count(), "{script}");
            assert_eq!(solver.check(), expected, "{script}");
        }
    }

    #[test]
    fn z3_answers_scripts_on_integers_alike() {
        for seed in 0..40 {
            let terms = Terms::default();
            let mut grower = Grower::new(&terms, seed, &[1, 8, 24, 72]);
            let grown = (0..12).map(|_| {
                let built = grower.integer_step();
                grower.keep(built).1
            });
            assert_scripts_agree(terms.concat(grown), seed);
        }
    }

    #[test]
    fn z3_answers_scripts_on_floats_alike() {
        for seed in 0..60 {
            let terms = Terms::default();
            assert_scripts_agree(Grower::new(&terms, seed, &[1, 16, 32, 64]).float_step().0, seed);
        }
    }
}
