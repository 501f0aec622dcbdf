//! Registers and their types.

use rustc_hash::FxHashMap;
use smol_str::StrExt;

use super::Parser;
use crate::cursor::{Cursor, is_number, is_word_byte};
use crate::error::{Fault, Result, excerpt};
use crate::keywords::{REG_FLAGS, SPECIAL_TYPES};
use crate::limits::{MAX_LANES, MAX_SCALAR_BITS};
use crate::{FloatFormat, Name, Reg, RegFlags, RegOperand, Scalar, Type, VReg, VRegInfo};

/// The virtual registers met so far.
#[derive(Default)]
pub(super) struct Names {
    numbered: FxHashMap<u32, VReg>,
    named: FxHashMap<Name, VReg>,
}

/// A dot ends a register's name, since it starts a sub-register.
#[inline]
fn register_name<'t>(cursor: &mut Cursor<'t>, sigil: &str) -> Result<&'t str> {
    cursor.expect(sigil)?;
    let name = cursor.take_while(|byte| is_word_byte(byte) && byte != b'.');
    if name.is_empty() { Err(cursor.expected("the name of a register")) } else { Ok(name) }
}

pub(super) fn physical(cursor: &mut Cursor) -> Result<Name> {
    register_name(cursor, "$").map(StrExt::to_ascii_lowercase_smolstr)
}

/// Whether a register operand starts with this word.
pub(super) fn starts_register(word: &str) -> bool {
    word == "_" || REG_FLAGS.meaning(word).is_some()
}

impl Parser<'_> {
    pub(super) fn vreg(&mut self, cursor: &mut Cursor) -> Result<VReg> {
        let (start, name) = (*cursor, register_name(cursor, "%")?);
        if is_number(name) && name.parse::<u32>().is_err() {
            return Err(start.expected("a register whose number has at most 32 bits"));
        }
        Ok(self.vreg_named(name))
    }

    pub(super) fn vreg_named(&mut self, name: &str) -> VReg {
        let vregs = &mut self.function.vregs;
        let create = || {
            vregs.push(VRegInfo { name: name.into(), ..VRegInfo::default() });
            VReg(vregs.len() as u32 - 1)
        };
        *match name.parse() {
            Ok(number) => self.vregs.numbered.entry(number).or_insert_with(create),
            Err(_) => self.vregs.named.entry(name.into()).or_insert_with(create),
        }
    }

    pub(super) fn set_class(&mut self, vreg: VReg, class: &str, at: usize) -> Result<()> {
        let info = &mut self.function.vregs[vreg.0 as usize];
        match &info.class {
            _ if class == "_" => {}
            None => info.class = Some(class.into()),
            Some(earlier) if earlier == class => {}
            Some(earlier) => {
                return Err(Fault::new(
                    at,
                    format!("%{} already has the class or bank {}", info.name, excerpt(earlier)),
                ));
            }
        }
        Ok(())
    }

    pub(super) fn register(&mut self, cursor: &mut Cursor, mut flags: RegFlags) -> Result<RegOperand> {
        while cursor.peek().is_ascii_lowercase()
            && let Some(flag) = cursor.keyword(|word| REG_FLAGS.meaning(word))
        {
            flags |= flag;
        }
        let reg = match cursor.peek() {
            b'%' => Reg::Virtual(self.vreg(cursor)?),
            b'$' => Some(physical(cursor)?).filter(|name| name != "noreg").map_or(Reg::None, Reg::Physical),
            _ if cursor.eat_word("_") => Reg::None,
            _ => return Err(cursor.expected_known("a register")),
        };
        let mut operand = RegOperand::new(reg, flags);
        if cursor.eat(".") {
            operand.sub = Some(cursor.word("a sub-register index")?.into());
        }
        if let Reg::Virtual(vreg) = operand.reg
            && !cursor.starts_with("::")
            && cursor.eat(":")
        {
            let at = cursor.at();
            self.set_class(vreg, cursor.word("a register class or bank")?, at)?;
        }
        while cursor.peek() == b'(' {
            cursor.parenthesized(|cursor| self.annotation(cursor, &mut operand))?;
        }
        Ok(operand)
    }

    /// What may stand in parentheses after a register.
    fn annotation(&mut self, cursor: &mut Cursor, operand: &mut RegOperand) -> Result<()> {
        let at = cursor.at();
        if cursor.eat("tied-def") {
            operand.tied_def = Some(cursor.number()?);
            return Ok(());
        }
        let (ty, format) = self.type_and_format(cursor)?;
        let Reg::Virtual(vreg) = operand.reg else { return Err(Fault::new(at, "only a virtual register has a type")) };
        let info = &mut self.function.vregs[vreg.0 as usize];
        info.special_format = info.special_format.or(format);
        match info.ty.replace(ty) {
            Some(earlier) if earlier != ty => {
                Err(Fault::new(at, format!("%{} already has the type {earlier}", info.name)))
            }
            _ => Ok(()),
        }
    }

    /// Also gives the format of its floats, if their width does not.
    pub(super) fn type_and_format(&self, cursor: &mut Cursor) -> Result<(Type, Option<FloatFormat>)> {
        if !cursor.eat("<") {
            return self.scalar(cursor).map(|(scalar, format)| (Type::Scalar(scalar), format));
        }
        let scalable = cursor.eat_word("vscale") && cursor.eat_word("x");
        let at = cursor.at();
        let lanes = checked_lanes(cursor.number()?, at)?;
        cursor.expect("x")?;
        let (element, format) = self.scalar(cursor)?;
        cursor.expect(">")?;
        Ok((if scalable { Type::Scalable { lanes, element } } else { Type::Vector { lanes, element } }, format))
    }

    fn scalar(&self, cursor: &mut Cursor) -> Result<(Scalar, Option<FloatFormat>)> {
        const TYPE: &str = "a type such as `s32`, `p0` or `<4 x s8>`";
        cursor.peek();
        let start = *cursor;
        let kind = cursor.take_while(|byte| byte.is_ascii_lowercase());
        let number = Some(cursor.peek_word()).filter(|word| is_number(word));
        let scalar = match (kind, number) {
            ("p", Some(_)) => {
                let space = cursor.number()?;
                Scalar::Pointer { space, bits: self.module.data_layout.pointer_size(space) }
            }
            ("s" | "i", Some(_)) | ("f", Some("16" | "32" | "64" | "128")) => {
                Scalar::Bits(checked_bits(cursor.number()?, start.at())?)
            }
            ("s" | "i" | "p", None) => return Err(start.expected(TYPE)),
            _ => {
                *cursor = start;
                let format = cursor.keyword(|word| SPECIAL_TYPES.meaning(word));
                let format = format.ok_or_else(|| start.expected_known(TYPE))?;
                return Ok((Scalar::Bits(format.width()), Some(format)));
            }
        };
        Ok((scalar, None))
    }
}

pub(super) fn checked_bits(bits: u64, at: usize) -> Result<u32> {
    let within = u32::try_from(bits).ok().filter(|&bits| bits <= MAX_SCALAR_BITS);
    within.ok_or_else(|| Fault::new(at, format!("{bits} bits is wider than the limit of {MAX_SCALAR_BITS}")))
}

pub(super) fn checked_lanes(lanes: u64, at: usize) -> Result<u32> {
    let within = u32::try_from(lanes).ok().filter(|lanes| (1..=MAX_LANES).contains(lanes));
    within.ok_or_else(|| Fault::new(at, format!("a vector has from 1 to the limit of {MAX_LANES} lanes, not {lanes}")))
}
