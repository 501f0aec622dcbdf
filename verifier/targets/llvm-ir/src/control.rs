//! Blocks, phis and terminators.

use mirtv_ir::code::{BasicBlock, Local, Operation, Ty, ValueKind};
use mirtv_ir::{BlockId, Operand, VReg};
use mirtv_machine::passing::leaves;
use mirtv_machine::{Result, malformed, unsupported};

use crate::attributes::check_metadata;
use crate::builder::{Builder, read, type_of};
use crate::instructions::{member, stated_type};
use crate::opcodes::{SWITCH, UNREACHABLE};

fn phis(block: &BasicBlock) -> impl Iterator<Item = &Operation> {
    block.operations.iter().take_while(|operation| operation.opcode == "phi")
}

impl<'b> Builder<'b> {
    pub fn function(&mut self) -> Result<()> {
        let blocks = &self.definition.blocks;
        if self.labels.len() < blocks.len() {
            return malformed("two blocks have one name");
        }
        blocks.iter().try_for_each(|block| self.begin(block))?;
        (self.block, self.line) = (BlockId(0), self.function.line);
        self.enter()?;
        for id in self.order() {
            self.block = id;
            self.body(&blocks[id.0 as usize])?;
        }
        let missing = self.values.iter().filter_map(|(name, named)| Some((named.wanted_on?, name))).min();
        let Some((line, name)) = missing else { return Ok(()) };
        self.line = line;
        malformed(format!("%{} is not defined", name.escape_debug()))
    }

    /// The blocks, in the order in which they are lowered. A value that is used before it is defined takes a copy, which
    /// may not stand between a wave's branch and its intrinsic. So there each block follows one that leads to it.
    fn order(&self) -> Vec<BlockId> {
        let blocks = &self.definition.blocks;
        let mut work: Vec<_> = (0..blocks.len() as u32).rev().map(BlockId).collect();
        let (mut order, mut is_seen) = (Vec::new(), vec![false; blocks.len()]);
        while let Some(id) = work.pop() {
            if !std::mem::replace(&mut is_seen[id.0 as usize], true) {
                order.push(id);
                let last = blocks[id.0 as usize].operations.last().filter(|_| self.has_lanes());
                work.extend(last.iter().flat_map(|it| it.labels.iter().rev()).filter_map(|it| self.labels.get(it)));
            }
        }
        order
    }

    /// Makes a block with its phis, which gain their operands as the blocks that lead there are ended.
    fn begin(&mut self, block: &BasicBlock) -> Result<()> {
        self.block = self.add_block();
        let made = &mut self.function.blocks[self.block.0 as usize];
        match block.label.starts_with(|first: char| first.is_ascii_digit()) {
            true => made.attributes.0.push(format!("%ir-block.{}", block.label).into()),
            false => made.name = Some(block.label.trim_matches('"').into()),
        }
        made.landing_pad = block.operations.iter().any(|operation| operation.opcode == "landingpad");
        for phi in phis(block) {
            self.line = phi.line;
            let (ty, results) = (stated_type(phi)?, self.registers_for(stated_type(phi)?)?);
            results.iter().for_each(|&result| _ = self.emit("G_PHI", &[result], []));
            phi.result.iter().try_for_each(|name| self.define(name, ty, results.clone()))?;
        }
        Ok(())
    }

    fn body(&mut self, block: &'b BasicBlock) -> Result<()> {
        let operations = &block.operations[phis(block).count()..];
        for (place, operation) in operations.iter().enumerate() {
            self.line = operation.line;
            check_metadata(operation)?;
            if self.tail_call(block, operation, &operations[place + 1..])? {
                return Ok(());
            }
            let is_last = place + 1 == operations.len();
            let results = if is_last { self.terminator(block, operation)? } else { self.operation(operation)? };
            if let Some(name) = &operation.result {
                self.define_result(name, operation, results)?;
            }
            if operation.opcode == "invoke" {
                self.feed_phis(block, &operation.labels[..1])?;
                let normal = self.label(&operation.labels[0])?;
                self.emit("G_BR", &[], [Operand::Block(normal)]);
            }
        }
        Ok(())
    }

    /// The text does not state every result's type, so that may be known only from its uses.
    fn define_result(&mut self, name: &Local, operation: &Operation, results: Vec<VReg>) -> Result<()> {
        let first = operation.operands.first().map(|first| &first.ty);
        let stated = match operation.opcode.as_str() {
            "extractvalue" => first.map(|ty| member(ty, &operation.indices)).transpose()?.map(|found| found.0),
            _ => operation.call.as_ref().map(|call| &call.signature.result.ty),
        };
        let Some(ty): Option<Ty> = stated.or(self.pointers.type_of_uses(name)).cloned() else { return Ok(()) };
        let wanted = leaves(&ty)?.iter().map(|leaf| type_of(&leaf.1)).collect::<Result<Vec<_>>>()?;
        if !wanted.into_iter().eq(results.iter().map(|&result| self.ty(result))) {
            return malformed(format!("%{} is used with another type than it has", name.escape_debug()));
        }
        self.define(name, &ty, results)
    }

    pub fn label(&self, name: &Local) -> Result<BlockId> {
        match self.labels.get(name) {
            Some(&id) if id.0 > 0 => Ok(id),
            _ => malformed(format!("%{} is no block that a branch may go to", name.escape_debug())),
        }
    }

    /// Gives the phis of these blocks the values that they take on coming from this one.
    fn feed_phis(&mut self, from: &BasicBlock, labels: &[Local]) -> Result<()> {
        let mut targets = labels.iter().map(|label| self.label(label)).collect::<Result<Vec<_>>>()?;
        targets.sort();
        targets.dedup();
        for to in targets {
            let mut sources = Vec::new();
            for phi in phis(&self.definition.blocks[to.0 as usize]) {
                let Some(place) = phi.labels.iter().position(|label| *label == from.label) else {
                    self.line = phi.line;
                    return malformed("a phi has no value for one of its block's predecessors");
                };
                sources.extend(self.value(&phi.operands[place])?);
            }
            for (phi, source) in self.function.blocks[to.0 as usize].instructions.iter_mut().zip(sources) {
                phi.operands.extend([read(source), Operand::Block(self.block)]);
            }
            self.add_successor(to);
        }
        Ok(())
    }

    fn terminator(&mut self, block: &BasicBlock, operation: &Operation) -> Result<Vec<VReg>> {
        if operation.opcode == "invoke" {
            self.feed_phis(block, &operation.labels[1..])?;
            if !self.function.block(self.label(&operation.labels[1])?).landing_pad {
                return unsupported("an `invoke` that unwinds to no `landingpad`");
            }
            return self.call(operation);
        }
        self.feed_phis(block, &operation.labels)?;
        let targets =
            operation.labels.iter().map(|label| self.label(label).map(Operand::Block)).collect::<Result<Vec<_>>>()?;
        match (operation.opcode.as_str(), &operation.operands[..], &targets[..]) {
            ("ret", values @ ([] | [_]), []) => self.ret(values.first())?,
            ("unreachable", ..) => _ = self.emit(UNREACHABLE, &[], []),
            ("br", [], [to]) => _ = self.emit("G_BR", &[], [to.clone()]),
            ("br", [condition], [then, otherwise]) => {
                let (condition, holds) = (read(self.operand(condition)?), Operand::Int { bits: 1, value: 1u8.into() });
                match self.parts_lanes_freely(operation)? {
                    true => self.emit(SWITCH, &[], [condition, then.clone(), holds]),
                    false => self.emit("G_BRCOND", &[], [condition, then.clone()]),
                };
                self.emit("G_BR", &[], [otherwise.clone()]);
            }
            ("switch", ..) => self.parts_lanes_freely(operation).and_then(|_| self.switch(operation, &targets))?,
            ("indirectbr", [address], _) => {
                let address = self.operand(address)?;
                for to in self.function.block(self.block).successors.clone() {
                    self.function.blocks[to.0 as usize].address_taken = true;
                }
                self.emit("G_BRINDIRECT", &[], [read(address)]);
            }
            ("resume", ..) => return unsupported("`resume`, which llc replaces before selection"),
            (opcode, ..) => return malformed(format!("the operands of {opcode} do not fit")),
        }
        Ok(Vec::new())
    }

    /// `targets` begin with the default.
    fn switch(&mut self, operation: &Operation, targets: &[Operand]) -> Result<()> {
        let (tested, mut cases) = (self.operand(&operation.operands[0])?, Vec::<Vec<Operand>>::new());
        for (value, to) in operation.operands.iter().zip(targets).skip(1).filter(|case| *case.1 != targets[0]) {
            let (ValueKind::Bits(number), true) = (&value.kind, value.ty == operation.operands[0].ty) else {
                return malformed("a case is no constant of its switch's type");
            };
            let place = cases.iter().position(|case| case[0] == *to).unwrap_or(cases.len());
            cases.resize(cases.len().max(place + 1), vec![to.clone()]);
            cases[place].push(Operand::Int { bits: self.ty(tested).bits(), value: number.clone() });
        }
        self.emit(SWITCH, &[], [read(tested)].into_iter().chain(cases.into_iter().flatten()));
        self.emit("G_BR", &[], [targets[0].clone()]);
        Ok(())
    }

    /// The unwinder brings the exception and the number of its type.
    pub fn landing_pad(&mut self, operation: &Operation) -> Result<Vec<VReg>> {
        let (results, bringers) =
            (self.registers_for(stated_type(operation)?)?, self.target.model.isa.abi().exception_registers());
        if results.len() != bringers.len() || results.iter().any(|&it| self.ty(it).bits() > self.pointer_bits()) {
            return unsupported("a `landingpad` of this type");
        }
        self.emit("EH_LABEL", &[], []);
        for (&result, name) in results.iter().zip(bringers) {
            let brought = self.read_physical(name)?;
            self.emit("COPY", &[result], [read(brought)]);
        }
        Ok(results)
    }
}
