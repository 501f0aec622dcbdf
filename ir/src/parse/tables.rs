//! The keys of a function other than its body.

use std::collections::BTreeMap;

use super::Parser;
use crate::cursor::{Cursor, is_word_byte};
use crate::error::{Fault, Result, excerpt};
use crate::function::PLACED;
use crate::keywords::{FRAME_KEYS, FUNCTION_KEYS, REGISTER_KEYS, STACK_KEYS, is_among};
use crate::llvm::{self, ConstantReader};
use crate::yaml::{self, Node, Section};
use crate::{BlockId, JumpTable, Name, Note, PoolEntry, StackObject, VReg};

impl Parser<'_> {
    pub(super) fn section(&mut self, section: &Section) -> Result<()> {
        let function = &mut self.function;
        match section.key {
            "name" | "body" => {}
            "legalized" => function.legalized = section.value()?.boolean()?,
            "regBankSelected" => function.reg_bank_selected = section.value()?.boolean()?,
            "selected" => function.selected = section.value()?.boolean()?,
            "failedISel" => function.failed_isel = section.value()?.boolean()?,
            "tracksRegLiveness" => function.tracks_reg_liveness = section.value()?.boolean()?,
            "frameInfo" => {
                let frame = section.value()?;
                frame.distinct_entries()?.iter().try_for_each(|(key, value)| ensure_known(FRAME_KEYS, key, value))?;
                function.frame = flattened(&frame)?;
            }
            "machineFunctionInfo" => function.info = flattened(&section.value()?)?,
            "registers" => self.registers(section)?,
            "liveins" => section.value()?.list()?.iter().try_for_each(|row| self.live_in(row))?,
            "fixedStack" => section.value()?.list()?.iter().try_for_each(|row| self.stack_object(row, true))?,
            "stack" => section.value()?.list()?.iter().try_for_each(|row| self.stack_object(row, false))?,
            "constants" => self.constant_pool(&section.value()?)?,
            "jumpTable" => self.jump_table_info(&section.value()?)?,
            "machineMetadataNodes" => {
                for node in section.value()?.list()? {
                    self.ranges.extend(llvm::range_definition(Cursor::llvm(node.text()?)));
                }
                self.keep(section);
            }
            // llc works these out when they hold, and would reject the claim once an edit had made it false.
            "noPhis" | "isSSA" | "noVRegs" if section.split().0 == "true" => {}
            key if is_among(FUNCTION_KEYS, key) => self.keep(section),
            key => ensure_known(FUNCTION_KEYS, key, &section.value()?).map(|()| self.keep(section))?,
        }
        Ok(())
    }

    fn keep(&mut self, section: &Section) {
        let margin = &section.text[..section.text.len() - section.text.trim_ascii_start().len()];
        for line in yaml::lines(section.text).map(|(_, line)| line).filter(|line| !yaml::is_blank(line)) {
            self.function.other_keys.0.extend([line.strip_prefix(margin).unwrap_or(line).trim_ascii_end(), "\n"]);
        }
    }

    /// This table is half of what llc prints, so rows in llc's usual form do not go through the YAML parser.
    fn registers(&mut self, section: &Section) -> Result<()> {
        let rows = yaml::lines(section.text).skip(1).map(|(at, line)| Some((section.at + at, plain_register(line)?)));
        if let Some(rows) = rows.collect::<Option<Vec<_>>>().filter(|_| section.split().0.is_empty()) {
            self.function.vregs.reserve(rows.len());
            return rows.into_iter().try_for_each(|(at, (id, class))| self.declare(id, class, at).map(drop));
        }
        for row in section.value()?.list()? {
            let id = row.require("id")?.number::<u32>()?.to_string();
            let vreg = self.declare(&id, row.require("class")?.text()?, row.at)?;
            for (key, value) in row.entries()?.iter().filter(|(key, _)| key != "id" && key != "class") {
                if key == "preferred-register" && value.text()?.starts_with('%') {
                    value.read(|cursor| self.vreg(cursor))?;
                }
                ensure_known(REGISTER_KEYS, key, value)?;
                keep_unless_empty(key, value, &mut self.function.vregs[vreg.0 as usize].other_keys.0)?;
            }
        }
        Ok(())
    }

    fn declare(&mut self, id: &str, class: &str, at: usize) -> Result<VReg> {
        let vreg = self.vreg_named(id);
        self.set_class(vreg, class, at).map(|()| vreg)
    }

    fn live_in(&mut self, row: &Node) -> Result<()> {
        let register = row.require("reg")?.read(super::register::physical)?;
        let vreg = match row.get("virtual-reg")? {
            Some(node) if !node.text()?.is_empty() => Some(node.read(|cursor| self.vreg(cursor))?),
            _ => None,
        };
        self.function.live_ins.push((register, vreg));
        Ok(())
    }

    fn stack_object(&mut self, row: &Node, fixed: bool) -> Result<()> {
        let number = row.require("id")?.number()?;
        let mut object = StackObject { number, fixed, alignment: 1, ..StackObject::default() };
        for (key, value) in row.entries()? {
            match key.as_str() {
                "id" => {}
                "name" => object.name = value.name_unless("")?,
                "offset" => object.offset = value.number()?,
                "size" => object.size = value.number()?,
                "alignment" => object.alignment = alignment(value)?,
                "stack-id" => object.stack_id = value.name_unless("default")?,
                "isImmutable" => object.immutable = value.boolean()?,
                "type" => match value.text()? {
                    "default" => {}
                    "spill-slot" => object.spill_slot = true,
                    "variable-sized" => object.variable_sized = true,
                    other => {
                        return Err(Fault::unsupported(
                            value.at,
                            format!("{} is no known type of stack object", excerpt(other)),
                        ));
                    }
                },
                _ => {
                    ensure_known(STACK_KEYS, key, value)?;
                    keep_unless_empty(key, value, &mut object.other_keys.0)?;
                }
            }
        }
        let numbering = if fixed { &mut self.fixed_stack } else { &mut self.stack };
        numbering.define(number, self.function.stack.len(), row.at)?;
        numbering.names.extend(object.name.clone().map(|name| (number, name)));
        self.function.stack.push(object);
        Ok(())
    }

    fn constant_pool(&mut self, rows: &Node) -> Result<()> {
        let mut reader = ConstantReader::new(self.module);
        for row in rows.list()? {
            let number = row.require("id")?.number()?;
            let text = row.require("value")?.text()?.trim();
            let target_specific = row.get("isTargetSpecific")?.map_or(Ok(false), Node::boolean)?;
            let (value, natural) = if target_specific { (None, 1) } else { reader.typed(text) };
            let alignment = row.get("alignment")?.map_or(Ok(natural), alignment)?;
            self.constants.define(number, self.function.constants.len(), row.at)?;
            let entry = PoolEntry { number, value, alignment, target_specific, text: Note(text.into()) };
            self.function.constants.push(entry);
        }
        Ok(())
    }

    /// `CONSTPOOL_ENTRY 8, %const.2, 4` puts a copy of an entry in the code, which others then call `%const.8`. llc does
    /// not list the copies, so they are added to the pool here.
    pub(super) fn copies_of_constants(&mut self, text: &str, start: usize) -> Result<()> {
        if self.function.constants.is_empty() {
            return Ok(());
        }
        for (at, _) in yaml::lines(&text[start..]).filter(|(_, line)| line.trim_ascii_start().starts_with(PLACED)) {
            let mut cursor = Cursor::mir(text, start + at);
            cursor.word("an opcode")?;
            let number = cursor.number()?;
            cursor.expect(",")?;
            let original = self.constants.reference(&mut cursor)?;
            if !self.constants.indices.contains_key(&number) {
                let pool = &mut self.function.constants;
                self.constants.define(number, pool.len(), start + at)?;
                pool.push(PoolEntry { number, ..pool[original as usize].clone() });
            }
        }
        Ok(())
    }

    fn jump_table_info(&mut self, info: &Node) -> Result<()> {
        let Some(rows) = info.get("entries")? else { return Ok(()) };
        for row in rows.list()? {
            self.function.jump_table_kind = info.require("kind")?.name_unless("")?;
            let number = row.require("id")?.number()?;
            let targets = row.get("blocks")?.map_or(Ok(&[][..]), Node::list)?.iter();
            let blocks = targets.map(|target| target.read(|cursor| self.blocks.reference(cursor)).map(BlockId));
            let table = JumpTable { number, blocks: blocks.collect::<Result<_>>()? };
            self.jump_tables.define(number, self.function.jump_tables.len(), row.at)?;
            self.function.jump_tables.push(table);
        }
        Ok(())
    }
}

/// The id and class in `  - { id: 0, class: gpr }`, if the row says nothing more.
fn plain_register(line: &str) -> Option<(&str, &str)> {
    fn split(text: &str, belongs: impl Fn(u8) -> bool) -> Option<(&str, &str)> {
        text.bytes().position(|byte| !belongs(byte)).filter(|&length| length > 0).map(|length| text.split_at(length))
    }
    let (id, rest) = split(line.strip_prefix("  - { id: ")?, |byte| byte.is_ascii_digit())?;
    let (class, rest) = split(rest.strip_prefix(", class: ")?, is_word_byte)?;
    let rest = rest.strip_prefix(", preferred-register: ''").unwrap_or(rest);
    let rest = rest.strip_prefix(", flags: [  ]").unwrap_or(rest);
    (rest.trim_ascii() == "}" && id.len() < 10).then_some((id, class))
}

/// A key of a later release is accepted only with a value that stands for its absence.
fn ensure_known(known: &str, key: &str, value: &Node) -> Result<()> {
    let is_unset = || {
        value.text().is_ok_and(|text| ["", "false", "0"].contains(&text))
            || value.list().is_ok_and(<[_]>::is_empty)
            || value.entries().is_ok_and(<[_]>::is_empty)
    };
    if is_among(known, key) || is_unset() {
        return Ok(());
    }
    Err(Fault::unsupported(value.at, format!("the key {} is not known", excerpt(key))))
}

fn keep_unless_empty(key: &Name, value: &Node, kept: &mut Vec<(Name, Name)>) -> Result<()> {
    if value.text().is_ok_and(str::is_empty) { Ok(()) } else { value.flatten(key, kept) }
}

fn flattened(map: &Node) -> Result<BTreeMap<Name, Name>> {
    let mut flat = Vec::new();
    map.distinct_entries()?.iter().try_for_each(|(key, value)| value.flatten(key, &mut flat))?;
    Ok(flat.into_iter().collect())
}

/// An alignment of 0 means that none is stated.
fn alignment(node: &Node) -> Result<u64> {
    if node.text()? == "0" { Ok(1) } else { node.read(super::memory::alignment) }
}
