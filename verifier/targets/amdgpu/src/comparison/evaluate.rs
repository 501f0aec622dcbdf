//! Runs parsed pseudocode for one lane.

use rustc_hash::FxHashMap;

use super::errata::FLUSHING;
use super::manual::Manual;
use super::number::{Kind, Number, Type, built_in, ones};
use super::syntax::{Expression, Statement};

type Outcome<T> = Result<T, String>;
pub type Variables = FxHashMap<String, Number>;

enum Flow {
    Next,
    Break,
    Return(Number),
}

#[derive(Clone)]
struct Scope<'m> {
    manual: &'m Manual,
    /// Element 1 of the array `S` is the variable `S[1]`.
    variables: Variables,
    flushes: bool,
    arrays: Vec<&'m str>,
    functions: Vec<(&'m str, &'m [String], &'m [Statement])>,
}

/// The variables that the instruction `name` leaves, if it starts with these.
pub fn run(manual: &Manual, name: &str, variables: Variables) -> Outcome<Variables> {
    let flushes = FLUSHING.iter().any(|start| name.starts_with(start));
    let mut scope = Scope { manual, variables, flushes, arrays: Vec::new(), functions: Vec::new() };
    scope.block(manual.code(name)?)?;
    Ok(scope.variables)
}

/// What a variable holds before it is assigned. The mode is the one that a function has by default.
fn initial(name: &str) -> Option<Number> {
    Some(match name {
        "laneId" | "ROUND_MODE" | "OPSEL" => Number::int(0),
        "ROUND_TOWARD_ZERO" => Number::int(3),
        "WAVE_MODE.IEEE" => Number::truth(true),
        "INF" => Number::float(64, f64::INFINITY),
        _ => return None,
    })
}

impl<'m> Scope<'m> {
    fn block(&mut self, block: &'m [Statement]) -> Outcome<Flow> {
        for statement in block {
            if let flow @ (Flow::Break | Flow::Return(_)) = self.statement(statement)? {
                return Ok(flow);
            }
        }
        Ok(Flow::Next)
    }

    fn statement(&mut self, statement: &'m Statement) -> Outcome<Flow> {
        match statement {
            Statement::Assign(target, value) => self.assign(target, self.value(value)?)?,
            Statement::Update(target, operator, value) => self.assign(target, self.binary(operator, target, value)?)?,
            Statement::Declare { name, is_array } => self.arrays.extend(is_array.then_some(&**name)),
            Statement::Function { name, parameters, body } => self.functions.push((name, parameters, body)),
            Statement::If(condition, then, otherwise) => {
                return self.block(if self.value(condition)?.bits != 0 { then } else { otherwise });
            }
            Statement::For { name, bounds: [first, last], body } => {
                for count in self.value(first)?.integer()..=self.value(last)?.integer() {
                    self.variables.insert(name.clone(), Number::int(count));
                    match self.block(body)? {
                        Flow::Next => {}
                        Flow::Break => break,
                        flow @ Flow::Return(_) => return Ok(flow),
                    }
                }
            }
            Statement::Break => return Ok(Flow::Break),
            Statement::Return(value) => return self.value(value).map(Flow::Return),
        }
        Ok(Flow::Next)
    }

    fn variable(&self, name: &str) -> Outcome<Number> {
        self.variables.get(name).copied().or_else(|| initial(name)).ok_or_else(|| format!("`{name}` has no value"))
    }

    fn position(&self, index: &Expression) -> Outcome<u32> {
        let position = self.value(index)?.integer();
        if (0..128).contains(&position) { Ok(position as u32) } else { Err(format!("there is no bit {position}")) }
    }

    /// The variable that `array[index]` is, unless it is a bit.
    fn element(&self, [array, index]: &[Expression; 2]) -> Outcome<Option<String>> {
        match array {
            Expression::Name(name) if self.arrays.contains(&&**name) => {
                Ok(Some(format!("{name}[{}]", self.position(index)?)))
            }
            _ => Ok(None),
        }
    }

    fn value(&self, expression: &Expression) -> Outcome<Number> {
        Ok(match expression {
            Expression::Literal(number) => *number,
            Expression::Name(name) => self.variable(name)?,
            Expression::View(whole, ty) => ty.wrap(self.value(whole)?.integer()),
            Expression::Cast(ty, value) => ty.cast(self.value(value)?),
            Expression::Index(parts) => match self.element(parts)? {
                Some(name) => self.variable(&name)?,
                None => Number::unsigned(1, self.value(&parts[0])?.bits >> self.position(&parts[1])?),
            },
            Expression::Slice(parts) => {
                let (bits, high, low) =
                    (self.value(&parts[0])?.bits, self.position(&parts[1])?, self.position(&parts[2])?);
                let field = if high < low { bits.reverse_bits() >> (127 - low) } else { bits >> low };
                Number::unsigned(high.abs_diff(low) + 1, field)
            }
            Expression::Join(parts) => {
                let join = |high: Number, low: Number| {
                    Number::unsigned(high.width + low.width, high.bits << low.width | low.bits)
                };
                self.values(parts)?.into_iter().reduce(join).expect("a list is not empty")
            }
            Expression::Call(name, arguments) => self.call(name, self.values(arguments)?)?,
            Expression::Unary(operator, value) => self.value(value)?.unary(operator),
            Expression::Binary(operator, parts) => self.binary(operator, &parts[0], &parts[1])?,
            Expression::Choice(parts) => self.value(&parts[if self.value(&parts[0])?.bits != 0 { 1 } else { 2 }])?,
        })
    }

    fn values(&self, expressions: &[Expression]) -> Outcome<Vec<Number>> {
        expressions.iter().map(|expression| self.value(expression)).collect()
    }

    /// In `x * 2.0 ** n` the power is exact, even where no float could hold it.
    fn binary(&self, operator: &str, left: &Expression, right: &Expression) -> Outcome<Number> {
        let flush = |value: Number| if self.flushes { value.flushed() } else { value };
        let uncast = if let Expression::Cast(_, inner) = right { inner } else { right };
        match uncast {
            Expression::Binary("**", power) if operator == "*" && self.value(&power[0])?.real() == 2.0 => {
                Ok(self.value(left)?.scaled(self.value(&power[1])?.integer()))
            }
            _ => {
                let result = flush(self.value(left)?).binary(operator, flush(self.value(right)?));
                result.map(flush).ok_or_else(|| format!("`{operator}` is misused"))
            }
        }
    }

    /// A function that the code defined, another instruction, or one that is built in.
    fn call(&self, name: &str, arguments: Vec<Number>) -> Outcome<Number> {
        let gives_nothing = || format!("`{name}` gives no value");
        if let Some(&(_, parameters, body)) = self.functions.iter().find(|function| function.0 == name) {
            let mut inner = self.clone();
            inner.variables.extend(parameters.iter().cloned().zip(arguments));
            if let Flow::Return(value) = inner.block(body)? { Ok(value) } else { Err(gives_nothing()) }
        } else if name.starts_with("v_") {
            let sources = arguments.into_iter().enumerate().map(|(at, value)| (format!("S{at}"), value)).collect();
            run(self.manual, &name.to_uppercase(), sources)?.remove("D0").ok_or_else(gives_nothing)
        } else {
            let toward_zero = self.variable("ROUND_MODE")?.bits == self.variable("ROUND_TOWARD_ZERO")?.bits;
            built_in(name, &arguments, toward_zero).ok_or_else(gives_nothing)
        }
    }

    fn assign(&mut self, target: &Expression, value: Number) -> Outcome<()> {
        match target {
            Expression::Name(name) => drop(self.variables.insert(name.clone(), value)),
            Expression::View(whole, ty) => match self.value(whole) {
                Ok(old) if old.width > ty.1 => self.insert(whole, 0, ty.cast(value))?,
                _ => self.assign(whole, ty.cast(value))?,
            },
            Expression::Index(parts) => match self.element(parts)? {
                Some(name) => drop(self.variables.insert(name, value)),
                None => self.insert(&parts[0], self.position(&parts[1])?, Number::unsigned(1, value.bits))?,
            },
            Expression::Slice(parts) => {
                let (high, low) = (self.position(&parts[1])?, self.position(&parts[2])?);
                self.insert(&parts[0], low, Type(Kind::Unsigned, high.abs_diff(low) + 1).cast(value))?;
            }
            Expression::Join(parts) => {
                let mut rest = value.bits;
                for part in parts.iter().rev() {
                    let width = self.value(part)?.width;
                    self.assign(part, Number::unsigned(width, rest))?;
                    rest >>= width;
                }
            }
            _ => return Err("a value is assigned to".to_owned()),
        }
        Ok(())
    }

    /// A variable that is first assigned in parts grows to hold them.
    fn insert(&mut self, whole: &Expression, low: u32, part: Number) -> Outcome<()> {
        let old = self.value(whole).unwrap_or(Number::truth(false));
        let bits = old.bits & !(ones(part.width) << low) | part.bits << low;
        self.assign(whole, Number::unsigned(old.width.max(low + part.width), bits))
    }
}
