//! Writes an instance's operation as a function of LLVM IR, which reads its operands' cells and fills its results'.

use mirtv_emulation::state::RECORD;

use super::instance::{CELL, Instance, Kind, Operand, RESULTS, Type};

/// A value as an operand is written, with its type first. Predicates, masks and pairs have no [`Type`].
#[derive(Clone)]
struct Value {
    ty: Option<Type>,
    text: String,
}

impl Value {
    fn new(ty: Type, name: impl std::fmt::Display) -> Value {
        Value { ty: Some(ty), text: format!("{} {name}", ty.ir()) }
    }

    fn untyped(text: &str) -> Value {
        Value { ty: None, text: text.into() }
    }

    fn number(ty: Type, value: i128) -> Value {
        if ty.lanes == 1 { Value::new(ty, value) } else { Value::new(ty, format!("splat (i{} {value})", ty.bits)) }
    }

    fn name(&self) -> &str {
        &self.text[self.ty.map_or(0, |ty| ty.ir().len() + 1)..]
    }
}

fn address(address: u64) -> Value {
    Value::new(Type::POINTER, format!("inttoptr (i64 {address} to ptr)"))
}

fn cell(offset: usize) -> String {
    address(RECORD + offset as u64).text
}

/// Splits at the commas that no parenthesis encloses.
fn split(list: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    list.split(is_separator).collect()
}

fn joined(values: &[Value]) -> String {
    values.iter().map(|value| &*value.text).collect::<Vec<_>>().join(", ")
}

struct Writer<'w> {
    instance: &'w Instance<'w>,
    lines: Vec<String>,
}

pub fn function(instance: &Instance, name: &str) -> String {
    let mut writer = Writer { instance, lines: Vec::new() };
    for (index, value) in writer.results().into_iter().enumerate() {
        writer.store(value, RESULTS + CELL * index);
    }
    format!("define void @{name}() {{\n{}\nret void\n}}\n", writer.lines.join("\n"))
}

impl Writer<'_> {
    fn name(&mut self, instruction: String) -> String {
        let name = format!("%t{}", self.lines.len());
        self.lines.push(format!("{name} = {instruction}"));
        name
    }

    fn define(&mut self, ty: Type, instruction: String) -> Value {
        Value::new(ty, self.name(instruction))
    }

    fn cast(&mut self, cast: &str, value: &Value, to: Type) -> Value {
        self.define(to, format!("{cast} {} to {}", value.text, to.ir()))
    }

    /// Only whole bytes are loaded, since IR does not say what a load of a part of one gives.
    fn load(&mut self, ty: Type, offset: usize) -> Value {
        let bytes = Type::integer(1, ty.width().next_multiple_of(8));
        let mut value = self.define(bytes, format!("load {}, {}", bytes.ir(), cell(offset)));
        if bytes.bits > ty.width() {
            value = self.cast("trunc", &value, Type::integer(1, ty.width()));
        }
        if ty.kind != Kind::Pointer {
            return self.cast("bitcast", &value, ty);
        }
        value = self.cast("bitcast", &value, Type::integer(ty.lanes, ty.bits));
        self.cast("inttoptr", &value, ty)
    }

    /// The value is frozen, so that a poison lane does not spoil the others.
    fn store(&mut self, value: Value, offset: usize) {
        let ty = value.ty.expect("a result has a type");
        let mut value = self.define(ty, format!("freeze {}", value.text));
        if ty.kind == Kind::Pointer {
            value = self.cast("ptrtoint", &value, Type::integer(ty.lanes, ty.bits));
        }
        value = self.cast("bitcast", &value, Type::integer(1, ty.width()));
        if !ty.width().is_multiple_of(8) {
            value = self.cast("zext", &value, Type::integer(1, ty.width().next_multiple_of(8)));
        }
        self.lines.push(format!("store {}, {}", value.text, cell(offset)));
    }

    fn results(&mut self) -> Vec<Value> {
        let Instance { operation, results, operands, main, .. } = self.instance;
        if let Some(pair) = operation.strip_prefix('{') {
            let parts = split(pair.trim_end_matches('}')).into_iter().zip(results);
            return parts.map(|(part, &ty)| self.expression(part, *main, Some(&[ty]))).collect();
        }
        let all: Vec<String> = (1..=operands.len()).map(|number| format!("${number}")).collect();
        let expression =
            if operation.contains('$') { operation.to_string() } else { format!("{operation}({})", all.join(",")) };
        let value = self.expression(&expression, *main, Some(results));
        if let [ty] = results[..] {
            return vec![Value { ty: Some(ty), ..value }];
        }
        results
            .iter()
            .enumerate()
            .map(|(at, &ty)| self.define(ty, format!("extractvalue {}, {at}", value.text)))
            .collect()
    }

    /// A number takes the type of the operand before it, or else `context`. Only the outermost operation has `results`.
    fn expression(&mut self, text: &str, mut context: Type, results: Option<&[Type]>) -> Value {
        let Some((operation, list)) = text.strip_suffix(')').and_then(|text| text.split_once('(')) else {
            return self.word(text, context);
        };
        let mut arguments = Vec::new();
        for argument in split(list) {
            let value = self.expression(argument, context, None);
            context = value.ty.filter(|ty| ty.bits > 1).unwrap_or(context);
            arguments.push(value);
        }
        self.apply(operation, &arguments, context, results)
    }

    fn word(&mut self, word: &str, context: Type) -> Value {
        let result_bits = || self.instance.results[0].bits;
        let number = match word {
            "true" | "false" => return Value::new(Type::integer(1, 1), word),
            "bits" => self.instance.main.bits.into(),
            "smin" => -1 << (result_bits() - 1),
            "smax" => (1 << (result_bits() - 1)) - 1,
            "umax" if context.bits > result_bits() => (1 << result_bits()) - 1,
            _ => match (word.strip_prefix('$').map(str::parse::<usize>), word.parse()) {
                (Some(Ok(number)), _) => return self.operand(number - 1, context),
                (_, Ok(number)) => number,
                _ => return Value::untyped(word),
            },
        };
        Value::number(context, number)
    }

    fn operand(&mut self, index: usize, context: Type) -> Value {
        let is_intrinsic = self.instance.operation.starts_with('@');
        match self.instance.operands[index] {
            Operand::Variable(ty) => self.load(ty, CELL * index),
            Operand::Fixed(Type { kind: Kind::Pointer, .. }, value) => address(value),
            Operand::Fixed(ty, value) => Value::number(ty, value.into()),
            Operand::Immediate(value) if is_intrinsic => Value::number(Type::integer(1, 32), value.into()),
            Operand::Immediate(value) => Value::number(context, value.into()),
            Operand::Literal(_, ref text) => Value::untyped(text),
        }
    }

    /// `last` is the type of the last argument that is more than a truth value.
    fn apply(&mut self, operation: &str, arguments: &[Value], last: Type, results: Option<&[Type]>) -> Value {
        let (all, first, main) = (joined(arguments), &arguments[0].text, self.instance.main);
        let ty = results.and_then(|results| results.first().copied()).unwrap_or(match operation {
            "zext" | "sext" => Type { bits: 2 * last.bits, ..last },
            "trunc" => Type { bits: last.bits / 2, ..last },
            "load" => main,
            _ => last,
        });
        let instruction = match (operation, results) {
            (_, Some([])) => {
                let is_call = operation.starts_with('@');
                self.lines.push(if is_call { format!("call void {operation}({all})") } else { format!("store {all}") });
                return Value::untyped("");
            }
            ("cmpxchg", _) => {
                let name = self.name(format!("cmpxchg {all} seq_cst seq_cst"));
                return Value::untyped(&format!("{{{}, i1}} {name}", main.ir()));
            }
            (_, Some([one, other])) => {
                let pair = format!("{{{}, {}}}", one.ir(), other.ir());
                let name = self.name(format!("call {pair} {operation}({all})"));
                return Value::untyped(&format!("{pair} {name}"));
            }
            _ if operation.starts_with('@') => format!("call {} {operation}({all})", ty.ir()),
            _ if is_cast(operation) => return self.cast(operation, &arguments[0], ty),
            ("load", _) => format!("load {}, {all}", ty.ir()),
            ("getelementptr", _) => format!("getelementptr i8, {all}"),
            ("atomicrmw", _) => format!("atomicrmw {} {} seq_cst", arguments[0].name(), joined(&arguments[1..])),
            ("icmp" | "fcmp", _) => format!("{operation} {first} {}, {}", arguments[1].text, arguments[2].name()),
            _ if arguments.len() != 2 || operation == "extractelement" => format!("{operation} {all}"),
            _ => format!("{operation} {first}, {}", arguments[1].name()),
        };
        self.define(ty, instruction)
    }
}

fn is_cast(operation: &str) -> bool {
    let casts = "zext sext trunc fpext fptrunc uitofp sitofp fptoui fptosi inttoptr ptrtoint bitcast";
    casts.split(' ').any(|cast| cast == operation)
}
