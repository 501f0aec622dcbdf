//! The instructions that only compute a value.

use crate::opcodes::POISON_UNLESS;
use mirtv_ir::code::{Operation, Ty, Value, ValueKind};
use mirtv_ir::{Flags, FloatFormat, Operand, Predicate, Scalar, Shape, Type, VReg};
use mirtv_machine::passing::leaves;
use mirtv_machine::{Result, malformed, unsupported};

use crate::builder::{Builder, read, type_of, with_element};

/// These have the generic opcode of their own name, and a result of the type of their first operand.
const UNIFORM: &str = "add sub mul udiv sdiv urem srem shl lshr ashr and or xor fadd fsub fmul fdiv frem fneg";
/// These have the generic opcode of their own name too, and state their result's type.
const CASTS: &str = "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint inttoptr bitcast";

const MAY_STAY_WIDE: &str = "`contract` may let a float skip its rounding to a narrow type";

fn is_bfloat(value: &Value) -> bool {
    value.ty.lanes().1.shape == Shape::Float(FloatFormat::BFloat)
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

pub fn stated_type(operation: &Operation) -> Result<&Ty> {
    operation.ty.as_ref().map_or_else(|| malformed("an instruction lacks its type"), Ok)
}

pub fn exactly<const N: usize>(operands: &[Value]) -> Result<&[Value; N]> {
    operands.try_into().map_or_else(|_| malformed(format!("an instruction needs {N} operands")), Ok)
}

/// The member of an aggregate at these indices: its type, and how many leaves come before it.
pub fn member<'t>(mut ty: &'t Ty, indices: &[u64]) -> Result<(&'t Ty, usize)> {
    let mut skipped = 0;
    for &index in indices {
        ty = match &ty.shape {
            Shape::Array(count, element) if index < *count => {
                skipped += index as usize * leaves(element)?.len();
                element
            }
            Shape::Struct(fields) if index < fields.len() as u64 => {
                for field in &fields[..index as usize] {
                    skipped += leaves(&field.1)?.len();
                }
                &fields[index as usize].1
            }
            _ => return malformed("an aggregate has no such member"),
        };
    }
    Ok((ty, skipped))
}

impl Builder<'_> {
    /// Any instruction that is no phi and no terminator. Gives the registers of its result.
    pub fn operation(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        let (opcode, operands) = (operation.opcode.as_str(), &operation.operands[..]);
        let generic = || format!("G_{}", opcode.to_ascii_uppercase());
        match opcode {
            "call" => return self.call(operation),
            "alloca" => return self.alloca(operation).map(|address| vec![address]),
            "load" | "store" | "atomicrmw" | "cmpxchg" | "fence" => return self.access(operation),
            "va_arg" => return self.next_argument(operation),
            "landingpad" => return self.landing_pad(operation),
            "select" | "freeze" | "extractvalue" | "insertvalue" => return self.leaf_by_leaf(operation),
            _ if !operation.words.is_empty() => return malformed(format!("{opcode} cannot be {}", operation.words[0])),
            "sdiv" | "udiv" if let Some(quotient) = self.exact_quotient(operation)? => return Ok(vec![quotient]),
            "fadd" | "fsub" | "fmul" | "fcmp" if self.has_lanes() && operands.iter().all(is_bfloat) => {
                return self.through_single(operation).map(|result| vec![result]);
            }
            "getelementptr" => return self.element_address(operation).map(|address| vec![address]),
            "extractelement" | "insertelement" | "shufflevector" => return self.lanes(operation).map(|it| vec![it]),
            _ => {}
        }
        let Some(first) = operands.first() else { return malformed("an instruction lacks its operands") };
        let (opcode, result) = match opcode {
            _ if is_among(UNIFORM, opcode) => (generic(), self.register_for(&first.ty)?),
            _ if is_among(CASTS, opcode) => (generic(), self.register_for(stated_type(operation)?)?),
            "icmp" | "fcmp" => (generic(), self.register(with_element(type_of(&first.ty)?, Scalar::Bits(1)))),
            "ptrtoaddr" => ("G_PTRTOINT".into(), self.register_for(stated_type(operation)?)?),
            "addrspacecast" if self.has_lanes() => {
                ("G_ADDRSPACE_CAST".into(), self.register_for(stated_type(operation)?)?)
            }
            "addrspacecast" if type_of(stated_type(operation)?)?.bits() == type_of(&first.ty)?.bits() => {
                ("COPY".into(), self.register_for(stated_type(operation)?)?)
            }
            _ => return unsupported(format!("the instruction {opcode}")),
        };
        let is_half = matches!(first.ty.lanes().1.shape, Shape::Float(format) if format.width() == 16);
        let may_stay_wide = operation.flags.contains(Flags::CONTRACT) && (is_half || opcode == "G_FPEXT");
        self.doubt(may_stay_wide.then_some(MAY_STAY_WIDE));
        let sources = operation.predicate.map(Operand::Predicate).into_iter().chain(self.operands(operands)?);
        self.emit(&opcode, &[result], sources).flags = operation.flags;
        Ok(vec![result])
    }

    /// An operation on `bfloat`s. Binary32 has the same range and over twice the digits, so rounding twice does no harm.
    fn through_single(&mut self, operation: &Operation) -> Result<VReg> {
        let [first, second] = exactly(&operation.operands)?;
        let (wide, opcode) =
            (with_element(type_of(&first.ty)?, Scalar::Bits(32)), operation.opcode.to_ascii_uppercase());
        let sources =
            [self.operand(first)?, self.operand(second)?].map(|it| read(self.compute("G_FPEXT", wide, [read(it)])));
        let operands = operation.predicate.map(Operand::Predicate).into_iter().chain(sources);
        let ty = if operation.predicate.is_some() { with_element(wide, Scalar::Bits(1)) } else { wide };
        let exact = self.compute_with(&format!("G_{opcode}"), operation.flags, ty, operands);
        if operation.predicate.is_some() {
            return Ok(exact);
        }
        self.doubt(operation.flags.contains(Flags::CONTRACT).then_some(MAY_STAY_WIDE));
        let result = self.register_for(&first.ty)?;
        self.emit("G_FPTRUNC", &[result], [read(exact)]);
        Ok(result)
    }

    /// An exact division by a constant is a shift, and a product with the inverse of the odd part of the divisor. That
    /// is how selectors do it, and no solver sees it in time.
    fn exact_quotient(&mut self, operation: &Operation) -> Result<Option<VReg>> {
        let [dividend, divisor] = exactly(&operation.operands)?;
        let is_exact = operation.flags.contains(Flags::EXACT) && !self.hints.divides;
        let Some(number @ 2..) = divisor.integer().filter(|_| is_exact) else { return Ok(None) };
        let (dividend, ty, is_signed) = (self.operand(dividend)?, type_of(&divisor.ty)?, operation.opcode == "sdiv");
        let (zeros, odd) = (number.trailing_zeros(), (number >> number.trailing_zeros()) as u64);
        // Each round doubles the number of bits that are right.
        let inverse = (0..6).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))));
        let [zeros, inverse, divisor, zero] =
            [zeros.into(), inverse.into(), number.into(), 0].map(|it| self.constant(ty, it));
        let [shift, remainder] = if is_signed { ["G_ASHR", "G_SREM"] } else { ["G_LSHR", "G_UREM"] };
        let shifted = self.compute(shift, ty, [read(dividend), read(zeros)]);
        let quotient = self.compute("G_MUL", ty, [read(shifted), read(inverse)]);
        let left = self.compute(remainder, ty, [read(dividend), read(divisor)]);
        let is_whole = self.compare(Predicate::Eq, left, zero);
        Ok(Some(self.compute(POISON_UNLESS, ty, [read(quotient), read(is_whole)])))
    }

    /// The instructions that may work on aggregates.
    fn leaf_by_leaf(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        match (operation.opcode.as_str(), &operation.operands[..]) {
            ("select", [condition, then, otherwise]) if then.ty == otherwise.ty => {
                let (condition, results) = (self.operand(condition)?, self.registers_for(&then.ty)?);
                let arms = self.value(then)?.into_iter().zip(self.value(otherwise)?);
                for (&result, (then, otherwise)) in results.iter().zip(arms) {
                    self.emit("G_SELECT", &[result], [condition, then, otherwise].map(read)).flags = operation.flags;
                }
                Ok(results)
            }
            ("freeze", [value]) => {
                let results = self.registers_for(&value.ty)?;
                for (&result, source) in results.iter().zip(self.value(value)?) {
                    self.emit("G_FREEZE", &[result], [read(source)]);
                }
                Ok(results)
            }
            ("extractvalue", [whole]) => {
                let (registers, (ty, skipped)) = (self.value(whole)?, member(&whole.ty, &operation.indices)?);
                Ok(registers[skipped..][..leaves(ty)?.len()].to_vec())
            }
            ("insertvalue", [whole, part]) => {
                let (mut registers, (ty, skipped)) = (self.value(whole)?, member(&whole.ty, &operation.indices)?);
                if *ty != part.ty {
                    return malformed("a member is not of its aggregate's type");
                }
                let new = self.value(part)?;
                registers[skipped..][..new.len()].copy_from_slice(&new);
                Ok(registers)
            }
            (opcode, _) => malformed(format!("the operands of {opcode} do not fit")),
        }
    }

    fn lanes(&mut self, operation: &Operation) -> Result<VReg> {
        let (opcode, result, operands) = match (operation.opcode.as_str(), &operation.operands[..]) {
            ("extractelement", operands @ [vector, _]) => {
                ("G_EXTRACT_VECTOR_ELT", self.register_for(vector.ty.lanes().1)?, self.operands(operands)?)
            }
            ("insertelement", [vector, rest @ ..]) if rest.len() == 2 => {
                let operands = [vec![read(self.single(vector)?)], self.operands(rest)?].concat();
                ("G_INSERT_VECTOR_ELT", self.register_for(&vector.ty)?, operands)
            }
            ("shufflevector", [first, second, mask]) => {
                let (lanes, result) = (type_of(&mask.ty)?.lanes(), self.register_for(first.ty.lanes().1)?);
                let element = self.ty(result).element();
                self.function.vregs[result.0 as usize].ty =
                    Some(with_element(Type::Vector { lanes, element }, element));
                // A lane that the mask leaves open is poison. Without any at hand, it may still be anything.
                let open = matches!(second.kind, ValueKind::Poison).then_some(first.ty.lanes().0);
                let mask = Operand::ShuffleMask(shuffle_mask(mask)?.into_iter().map(|lane| lane.or(open)).collect());
                ("G_SHUFFLE_VECTOR", result, vec![read(self.single(first)?), read(self.single(second)?), mask])
            }
            (opcode, _) => return malformed(format!("the operands of {opcode} do not fit")),
        };
        self.emit(opcode, &[result], operands);
        Ok(result)
    }
}

fn shuffle_mask(mask: &Value) -> Result<Vec<Option<u32>>> {
    let lane = |value: &Value| match value.kind {
        ValueKind::Undef | ValueKind::Poison => Ok(None),
        ValueKind::Zero => Ok(Some(0)),
        _ => value.integer().map_or_else(|| malformed("a shuffle mask is not constant"), |it| Ok(Some(it as u32))),
    };
    match &mask.kind {
        ValueKind::Members(lanes) => lanes.iter().map(lane).collect(),
        ValueKind::Splat(each) => Ok(vec![lane(each)?; mask.ty.lanes().0 as usize]),
        _ => Ok(vec![lane(mask)?; mask.ty.lanes().0 as usize]),
    }
}
