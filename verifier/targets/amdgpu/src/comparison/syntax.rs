//! Parses AMD's pseudocode, as far as the ALU instructions use the language.

use super::number::{Kind, Number, Type};

pub type Parsed<T> = Result<T, String>;

pub enum Expression {
    Literal(Number),
    Name(String),
    /// `x.f32`: the low bits, seen as a type.
    View(Box<Expression>, Type),
    /// `32'F(x)`: the value, converted.
    Cast(Type, Box<Expression>),
    /// A bit, or an element of an array.
    Index(Box<[Expression; 2]>),
    /// `x[high : low]`.
    Slice(Box<[Expression; 3]>),
    /// `{ high, low }`.
    Join(Vec<Expression>),
    Call(String, Vec<Expression>),
    Unary(&'static str, Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
    Choice(Box<[Expression; 3]>),
}

pub enum Statement {
    Assign(Expression, Expression),
    Update(Expression, &'static str, Expression),
    Declare { name: String, is_array: bool },
    Function { name: String, parameters: Vec<String>, body: Vec<Statement> },
    If(Expression, Vec<Statement>, Vec<Statement>),
    For { name: String, bounds: [Expression; 2], body: Vec<Statement> },
    Break,
    Return(Expression),
}

/// From the loosest to the tightest.
const OPERATORS: [&[&str]; 11] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!=", "<>"],
    &["<", "<=", ">", ">="],
    &["<<", ">>"],
    &["+", "-"],
    &["*"],
    &["**"],
];

pub fn parse(text: &str) -> Parsed<Vec<Statement>> {
    let mut tokens: Vec<_> = text.lines().flat_map(|line| tokens(line.split("//").next().unwrap_or(line))).collect();
    tokens.reverse();
    let mut parser = Parser { tokens };
    let block = parser.block()?;
    parser.expect("").map(|()| block)
}

fn tokens(mut rest: &str) -> Vec<&str> {
    let mut found = Vec::new();
    while let Some(first) = rest.trim_start().chars().next() {
        rest = rest.trim_start();
        let continues = |c: char| c.is_alphanumeric() || c == '_' || c == '.' && first.is_ascii_digit();
        let is_pair = |pair: &str| OPERATORS.iter().any(|level| level.contains(&pair)) || ["+=", "-="].contains(&pair);
        let length = match rest.find(|c| !continues(c)).unwrap_or(rest.len()) {
            0 if rest.get(..2).is_some_and(is_pair) => 2,
            0 => first.len_utf8(),
            word => word,
        };
        found.push(&rest[..length]);
        rest = &rest[length..];
    }
    found
}

/// `width` is what stood before a `'`.
fn literal(text: &str, width: Option<u32>) -> Option<Number> {
    if text.contains('.') {
        let width = width.unwrap_or(if text.ends_with('F') { 32 } else { 64 });
        return Some(Number::float(width, text.trim_end_matches('F').parse().ok()?));
    }
    let digits = text.trim_end_matches(['U', 'L']);
    let value = digits.strip_prefix("0x").map_or_else(|| digits.parse(), |hex| i128::from_str_radix(hex, 16)).ok()?;
    let kind = if text.contains('U') { Kind::Unsigned } else { Kind::Signed };
    Some(Type(kind, width.unwrap_or(if text.ends_with("LL") { 64 } else { 32 })).wrap(value))
}

struct Parser<'t> {
    /// The next one is last.
    tokens: Vec<&'t str>,
}

impl<'t> Parser<'t> {
    /// Empty at the end.
    fn peek(&self) -> &'t str {
        self.tokens.last().unwrap_or(&"")
    }

    fn take(&mut self) -> &'t str {
        self.tokens.pop().unwrap_or("")
    }

    fn eat(&mut self, token: &str) -> bool {
        self.peek() == token && self.take() == token
    }

    fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(format!("`{}` stands where `{token}` should", self.peek())) }
    }

    fn block(&mut self) -> Parsed<Vec<Statement>> {
        let mut block = Vec::new();
        while !["", ")", "else", "elsif", "endif", "endfor"].contains(&self.peek()) {
            if !self.eat(";") {
                block.push(self.statement()?);
            }
        }
        Ok(block)
    }

    fn block_until(&mut self, end: &str) -> Parsed<Vec<Statement>> {
        let block = self.block()?;
        self.expect(end).map(|()| block)
    }

    fn expression_until(&mut self, end: &str) -> Parsed<Expression> {
        let expression = self.expression()?;
        self.expect(end).map(|()| expression)
    }

    fn list<T>(&mut self, end: &str, item: fn(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(",") {
            items.push(item(self)?);
        }
        self.expect(end).map(|()| items)
    }

    fn statement(&mut self) -> Parsed<Statement> {
        if self.eat("if") {
            self.conditional()
        } else if self.eat("for") {
            let name = self.take().to_owned();
            self.expect("in")?;
            let bounds = [self.expression_until(":")?, self.expression_until("do")?];
            Ok(Statement::For { name, bounds, body: self.block_until("endfor")? })
        } else if self.eat("declare") {
            let (name, mut is_array) = (self.take().to_owned(), false);
            while ![";", ""].contains(&self.peek()) {
                is_array |= self.take() == "[";
            }
            Ok(Statement::Declare { name, is_array })
        } else if self.eat("break") {
            Ok(Statement::Break)
        } else if self.eat("return") {
            self.expression().map(Statement::Return)
        } else {
            self.assignment()
        }
    }

    fn conditional(&mut self) -> Parsed<Statement> {
        let (condition, then) = (self.expression_until("then")?, self.block()?);
        let otherwise = if self.eat("elsif") {
            vec![self.conditional()?]
        } else {
            self.eat("else");
            self.block_until("endif")?
        };
        Ok(Statement::If(condition, then, otherwise))
    }

    /// An expression that ends a function's body is its value.
    fn assignment(&mut self) -> Parsed<Statement> {
        let target = self.expression()?;
        if self.peek() == ")" {
            return Ok(Statement::Return(target));
        }
        if let Some((_, operator)) = [("+=", "+"), ("-=", "-")].into_iter().find(|update| self.eat(update.0)) {
            return Ok(Statement::Update(target, operator, self.expression()?));
        }
        self.expect("=")?;
        match target {
            Expression::Name(name) if self.eat("lambda") => {
                self.expect("(")?;
                let parameters = self.list(")", |parser| Ok(parser.take().to_owned()))?;
                self.expect("(")?;
                Ok(Statement::Function { name, parameters, body: self.block_until(")")? })
            }
            _ => Ok(Statement::Assign(target, self.expression()?)),
        }
    }

    fn expression(&mut self) -> Parsed<Expression> {
        let first = self.binary(0)?;
        if !self.eat("?") {
            return Ok(first);
        }
        Ok(Expression::Choice(Box::new([first, self.expression_until(":")?, self.expression()?])))
    }

    fn binary(&mut self, level: usize) -> Parsed<Expression> {
        let Some(operators) = OPERATORS.get(level) else { return self.unary() };
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = operators.iter().find(|operator| self.eat(operator)) {
            left = Expression::Binary(operator, Box::new([left, self.binary(level + 1)?]));
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expression> {
        if let Some(operator) = ["-", "+", "~", "!"].into_iter().find(|operator| self.eat(operator)) {
            return Ok(Expression::Unary(operator, Box::new(self.unary()?)));
        }
        let mut value = self.primary()?;
        loop {
            value = if self.eat(".") {
                let field = self.take();
                match (Type::named(field), value) {
                    (Some(ty), value) => Expression::View(Box::new(value), ty),
                    (None, Expression::Name(name)) => Expression::Name(format!("{name}.{field}")),
                    _ => return Err(format!("`{field}` is no type")),
                }
            } else if self.eat("[") {
                let first = self.expression()?;
                if self.eat(":") {
                    Expression::Slice(Box::new([value, first, self.expression_until("]")?]))
                } else {
                    self.expect("]").map(|()| Expression::Index(Box::new([value, first])))?
                }
            } else {
                return Ok(value);
            };
        }
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let token = self.take();
        let number = |text, width| literal(text, width).map(Expression::Literal).ok_or(format!("`{text}` is no value"));
        match token {
            "(" => self.expression_until(")"),
            "{" => self.list("}", Self::expression).map(Expression::Join),
            _ if self.eat("'") => {
                let next = self.take();
                let Some(ty) = Type::named(&format!("{}{token}", next.to_lowercase())).filter(|_| next.len() == 1)
                else {
                    return number(next, token.parse().ok());
                };
                self.expect("(")?;
                Ok(Expression::Cast(ty, Box::new(self.expression_until(")")?)))
            }
            _ if !token.starts_with(char::is_alphabetic) => number(token, None),
            _ if self.eat("(") => Ok(Expression::Call(token.to_owned(), self.list(")", Self::expression)?)),
            _ => Ok(Expression::Name(token.to_owned())),
        }
    }
}
