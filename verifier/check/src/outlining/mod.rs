//! Puts the code of outlined functions back where they are called. This is trusted.
//!
//! A tail call becomes the callee's body. A call becomes a write of the link register with an address that nothing else
//! has, the body, and a claim that the body's return goes to that address. If the body ends in a tail call, that claim
//! is made of the link register, and an ordinary call follows.
//!
//! Where the outliner pushes the link register, the stack pointer moves, and the value goes to a virtual register. To
//! every other access, those bytes count as lying below the stack pointer, where the output may touch only what the
//! input does. Each instruction keeps its line, but for calls, which an unwinder sees as the caller's.

mod annotations;

use mirtv_ir::{
    Flags, Function, Instruction, Name, Operand, Reg, RegFlags, RegOperand, Scalar, Symbol, Type, VReg, VRegInfo,
};
use mirtv_machine::outlining::{CALL, COPY, LINK_REGISTER, Linkage, RETURN, STACK, is_outlined};
use mirtv_machine::{
    Fault, Input, Located, Model, Platform, Program, Register, Result, Side, has_mask, is_def, last_said,
    register_operands, unsupported,
};

use crate::rules;
use annotations::Annotations;

/// The conventions whose functions keep less for their callers than those of C do.
const KEEP_LESS: [&str; 5] = ["preserve_nonecc", "ghccc", "swifttailcc", "swifterror", "call cc"];

/// The attributes by which a function's signing is expanded.
const SIGNING: [&str; 3] = ["sign-return-address-key", "branch-protection-pauth-lr", "ptrauth-returns"];

/// A pair with no calls of outlined functions left.
pub struct Inlined {
    pub functions: [Function; 2],
    /// Why no difference between the two can be taken for a fault.
    pub doubt: Option<&'static str>,
}

/// The outlined function that an instruction names.
fn callee(instruction: &Instruction) -> Option<&Name> {
    instruction.operands.iter().find_map(|operand| match operand {
        Operand::Symbol(found) if let Symbol::Global(name) = &found.symbol => Some(name).filter(|it| is_outlined(it)),
        _ => None,
    })
}

fn register(reg: Reg, flags: RegFlags) -> Operand {
    Operand::Reg(RegOperand::new(reg, flags))
}

fn link() -> Reg {
    Reg::Physical(LINK_REGISTER.into())
}

/// Less what the outliner is loose about. It lists on a call even registers that only debug instructions have read, and
/// the link register as live in a block but not in those before. The proof follows those values all the same.
/// A call reads what the callee does.
fn without_loose_liveness(input: Input, program: &Program) -> Function {
    let mut function = input.function.clone();
    for block in &mut function.blocks {
        block.live_ins.retain(|name| name != LINK_REGISTER);
        for instruction in &mut block.instructions {
            let is_call = callee(instruction).is_some();
            let is_loose = |operand: &RegOperand| !is_def(operand) && (is_call || operand.reg == link());
            instruction.operands.retain(|operand| !matches!(operand, Operand::Reg(operand) if is_loose(operand)));
            let body = input.outlined.iter().find(|found| Some(&found.name) == callee(instruction));
            let read = body.into_iter().flat_map(|body| reads(program, body));
            instruction.operands.extend(read.map(|name| register(Reg::Physical(name), RegFlags::IMPLICIT)));
        }
    }
    function
}

/// The registers that an outlined function reads before it writes any part of them, up to its first call.
fn reads<'a>(program: &Program<'a>, body: &'a Function) -> Vec<Name> {
    let (mut read, mut written) = (Vec::new(), Vec::<&Register>::new());
    let is_linkage = |found: &Instruction| has_mask(found) || program.model.is_return(found);
    for instruction in body.instructions().take_while(|found| !is_linkage(found)) {
        let named = program.physical(instruction).filter(|(_, name, _)| *name != LINK_REGISTER);
        let (results, sources): (Vec<_>, Vec<_>) = named.partition(|found| is_def(found.0));
        let is_new = |(operand, _, register): &(&RegOperand, &Name, &Register)| {
            !operand.flags.intersects(RegFlags::UNDEF | RegFlags::DEBUG)
                && !written.iter().any(|it| it.overlaps(register))
        };
        read.extend(sources.into_iter().filter(is_new).map(|found| found.1.clone()));
        written.extend(results.into_iter().map(|found| found.2));
    }
    read
}

/// `None` if neither side has to do with outlining.
pub fn inline(inputs: [Input; 2], model: &Model) -> std::result::Result<Option<Inlined>, Located> {
    let fail = |side, line, fault| Located { fault, side, line };
    if is_outlined(&inputs[1].function.name) {
        let fault = Fault::Unsupported("an outlined function apart from its callers".into());
        return Err(fail(Side::After, inputs[1].function.line, fault));
    } else if inputs.iter().all(|input| input.function.instructions().all(|found| callee(found).is_none())) {
        return Ok(None);
    }
    let programs =
        [Side::Before, Side::After].map(|it| Program::new(it, inputs[it as usize], model, Platform::default()));
    if programs[0].expects_prologue() && programs[0].function.frame.contains_key("isCalleeSavedInfoValid") {
        let fault = Fault::Unsupported("outlining before prologues are made".into());
        return Err(fail(Side::After, inputs[1].function.line, fault));
    }
    let inline = |side: Side, input: Option<&Function>| {
        let program = &programs[side as usize];
        let mut inliner = Inliner {
            program,
            callees: inputs[side as usize].outlined,
            old_callees: inputs[0].outlined,
            // The flags and lists of the functions as they stand are checked below.
            function: Function { tracks_reg_liveness: false, ..program.function.clone() },
            annotations: Annotations::new(input.filter(|it| it.blocks.len() == program.function.blocks.len())),
            code: Vec::new(),
            pushes: Vec::new(),
            calls: 0,
        };
        inliner.inline_blocks().map_err(|fault| fail(side, program.function.line, fault))?;
        Ok((inliner.function, inliner.annotations.doubt))
    };
    let (before, our_doubt) = inline(Side::Before, None)?;
    let (after, their_doubt) = inline(Side::After, Some(&before))?;
    let stated = inputs.map(|input| without_loose_liveness(input, &programs[0]));
    rules::check_liveness(&[Side::Before, Side::After].map(|side| {
        let input = Input::new(inputs[side as usize].module, &stated[side as usize]);
        Program::new(side, input, model, Platform::default())
    }))?;
    Ok(Some(Inlined { functions: [before, after], doubt: our_doubt.or(their_doubt) }))
}

/// A push of the link register that has yet to be popped.
struct Push {
    slot: VReg,
    bytes: i64,
    /// The function makes it itself, and none of its directives says so.
    is_own: bool,
}

/// The call or tail call that some code is inlined at.
#[derive(Clone, Copy)]
struct Site<'a> {
    instruction: &'a Instruction,
    /// The input does not have the callee.
    is_new: bool,
}

struct Inliner<'p, 'a> {
    program: &'p Program<'a>,
    callees: &'a [Function],
    old_callees: &'a [Function],
    function: Function,
    annotations: Annotations<'p>,
    /// The block so far.
    code: Vec<Instruction>,
    pushes: Vec<Push>,
    calls: i64,
}

impl<'a> Inliner<'_, 'a> {
    fn inline_blocks(&mut self) -> Result<()> {
        if !self.program.allocated {
            return unsupported("outlining before register allocation");
        }
        for (index, block) in self.program.function.blocks.iter().enumerate() {
            self.annotations.enter(index);
            self.add_all(&block.instructions, None)?;
            self.pushes.clear();
            self.function.blocks[index].instructions = std::mem::take(&mut self.code);
        }
        Ok(())
    }

    fn linkage(&self, instruction: &Instruction) -> Option<Linkage> {
        self.program.model.isa.linkage(self.program, instruction).filter(|_| !instruction.bundled)
    }

    fn emit(&mut self, opcode: &str, line: u32, operands: impl Into<Vec<Operand>>) {
        let (operands, defs) = (operands.into(), usize::from(opcode != RETURN));
        self.code.push(Instruction { opcode: opcode.into(), operands, defs, line, ..Instruction::default() });
    }

    fn copy(&mut self, line: u32, to: Reg, from: Reg) {
        self.emit(COPY, line, [register(to, RegFlags::DEF), register(from, RegFlags::empty())]);
    }

    fn move_stack(&mut self, line: u32, bytes: i64) {
        let pointer = |flags| register(Reg::Physical("sp".into()), flags);
        self.emit(STACK, line, [pointer(RegFlags::DEF), pointer(RegFlags::empty()), Operand::Imm(bytes)]);
    }

    /// The linker may put code on the way to a callee. That also keeps a body's landing pad from being the caller's.
    fn pass_veneer(&mut self, line: u32) {
        self.move_stack(line, 0);
        for &name in self.program.model.isa.abi().veneer_registers() {
            self.emit("IMPLICIT_DEF", line, [register(Reg::Physical(name.into()), RegFlags::DEF)]);
        }
    }

    fn add_all(&mut self, code: &'a [Instruction], site: Option<Site<'a>>) -> Result<()> {
        let is_code = |found: &&Instruction| found.opcode != "CFI_INSTRUCTION" && !found.opcode.starts_with("DBG_");
        for (place, instruction) in code.iter().enumerate() {
            let is_before_call = || code[place + 1..].iter().find(is_code).and_then(callee).is_some();
            let is_whole =
                |bytes: i64| bytes > 0 && bytes.cast_unsigned().is_multiple_of(self.program.stack_alignment());
            match self.linkage(instruction) {
                _ if callee(instruction).is_some() => self.add_callee(instruction)?,
                // A prologue's push describes its slot.
                Some(Linkage::Push(bytes))
                    if is_whole(bytes) && instruction.memory.is_empty() && (site.is_some() || is_before_call()) =>
                {
                    self.check_mark(instruction, bytes, site.is_none())?;
                    self.push(instruction.line, bytes, site.is_none())?;
                }
                Some(Linkage::Pop(bytes)) if let Some(Push { slot, bytes: pushed, .. }) = self.pushes.pop() => {
                    if bytes != pushed {
                        return Err(Fault::Malformed(
                            "the link register is popped by another amount than it was pushed".into(),
                        ));
                    }
                    self.copy(instruction.line, link(), Reg::Virtual(slot));
                    self.move_stack(instruction.line, bytes);
                }
                _ => self.add(instruction, site)?,
            }
        }
        Ok(())
    }

    /// Whether exception tables are made from the instructions that are marked as making the frame.
    fn reads_marks(&self) -> bool {
        self.program.needs_unwinding() && self.program.model.isa.abi().unwinds_by_marks(self.program)
    }

    /// A marked push goes into the table of the function that has it, as the save of one register and no more.
    fn check_mark(&self, push: &Instruction, bytes: i64, is_own: bool) -> Result<()> {
        match push.flags.contains(Flags::FRAME_SETUP) && self.reads_marks() {
            true if is_own => unsupported("these unwind directives"),
            true if 8 * bytes != self.program.model.isa.pointer_bits().into() => {
                Err(Fault::Malformed("an exception table lacks the padding of an outlined function's push".into()))
            }
            _ => Ok(()),
        }
    }

    fn push(&mut self, line: u32, bytes: i64, is_own: bool) -> Result<()> {
        let (program, isa) = (self.program, &self.program.model.isa);
        let stated = program.function.info.get("hasRedZone");
        if stated.map_or(isa.abi().red_zone(program) > 0, |stated| stated != "false") {
            return unsupported("a push of the link register where there may be a red zone");
        }
        let (slot, ty) = (VReg(self.function.vregs.len() as u32), Type::Scalar(Scalar::Bits(isa.pointer_bits())));
        self.function.vregs.push(VRegInfo { name: "saved_link".into(), ty: Some(ty), ..VRegInfo::default() });
        self.move_stack(line, -bytes);
        self.copy(line, Reg::Virtual(slot), link());
        self.pushes.push(Push { slot, bytes, is_own });
        Ok(())
    }

    /// Adds an instruction that has nothing to do with linkage.
    fn add(&mut self, instruction: &'a Instruction, site: Option<Site<'a>>) -> Result<()> {
        let is_call = has_mask(instruction) && !self.program.model.is_return(instruction);
        let sets_stack = self.program.physical(instruction).any(|(operand, name, _)| is_def(operand) && name == "sp");
        if !self.pushes.is_empty() && (sets_stack && !is_call || is_call && self.program.may_return_twice(instruction))
        {
            return unsupported("a move of the stack while outlined code has the link register there");
        }
        let Some(site) = site else {
            self.annotations.pass(instruction);
            self.code.push(instruction.clone());
            return Ok(());
        };
        if instruction.opcode == "CFI_INSTRUCTION" || instruction.opcode.starts_with("DBG_") {
            return Ok(());
        }
        if instruction.flags.contains(Flags::FRAME_SETUP) && self.reads_marks() {
            return unsupported("these unwind directives");
        }
        // Any flag is that of just one of the places that the code came from.
        let kept = Flags::FRAME_SETUP | Flags::FRAME_DESTROY | Flags::NOFPEXCEPT;
        let mut copy = Instruction { flags: instruction.flags & kept, ..instruction.clone() };
        for operand in &mut copy.operands {
            if let Operand::Reg(operand) = operand
                && !operand.flags.contains(RegFlags::IMPLICIT)
            {
                operand.flags -= RegFlags::UNDEF;
            }
        }
        if sets_stack && !is_call && annotations::names_link(instruction) && instruction.flags.is_empty() {
            self.annotations.doubt = Some("outlined code saves the link register in a way that is not known");
        }
        self.annotations.restore(&mut copy, site.is_new);
        if is_call {
            return self.add_call(copy, site);
        }
        self.code.push(copy);
        Ok(())
    }

    /// A callee that takes no arguments on the stack cannot tell that the link register has been pushed.
    fn add_call(&mut self, call: Instruction, site: Site) -> Result<()> {
        let pushed: i64 = self.pushes.iter().filter(|_| site.is_new).map(|push| push.bytes).sum();
        if !self.pushes.is_empty() && self.program.may_return_twice(&call) {
            return unsupported("a call that may return twice while the link register is pushed");
        } else if self.program.needs_unwinding() && self.pushes.iter().any(|push| push.is_own) {
            return unsupported("these unwind directives");
        } else if pushed > 0 && self.program.function.frame.get("maxCallFrameSize").is_none_or(|size| size != "0") {
            return unsupported("a call from outlined code that may take arguments on the stack");
        }
        if pushed > 0 {
            self.move_stack(call.line, pushed);
        }
        self.code.push(Instruction { line: site.instruction.line, ..call });
        if pushed > 0 {
            self.move_stack(site.instruction.line, -pushed);
        }
        Ok(())
    }

    /// The code of the outlined function that an instruction names, which must not rest on any table of its own.
    fn body(&self, instruction: &Instruction) -> Result<&'a [Instruction]> {
        let Some(function) = self.callees.iter().find(|found| Some(&found.name) == callee(instruction)) else {
            return unsupported("a call of an outlined function that is not in the file");
        };
        let mode = |name: &Name| {
            let features = self.program.module.globals.get(name)?.attributes.get("target-features")?;
            last_said(features, "thumb-mode")
        };
        let header = self.program.module.globals.get(&function.name);
        if header.is_some_and(|header| header.is_replaceable) {
            return unsupported("an outlined function that the linker may replace");
        } else if function.instructions().any(|found| callee(found).is_some()) {
            return unsupported("outlined functions that call each other");
        } else if instruction.trailer.0.contains("symbol") {
            return unsupported("a symbol on a call of an outlined function");
        } else if function.instructions().any(|found| found.opcode.starts_with("PAUTH_"))
            && SIGNING.iter().any(|&name| {
                header.and_then(|it| it.attributes.get(name)).map(Name::as_str) != self.program.attribute(name)
            })
        {
            return unsupported("an outlined function that signs in another way than its caller");
        } else if function.failed_isel {
            return unsupported("an outlined function that is marked as having no code");
        } else if header.is_some_and(|header| header.has_entry_data) {
            return unsupported("an outlined function with data at its entry");
        } else if function.instructions().last().is_some_and(|last| self.program.model.isa.predicate(last).is_some()) {
            return unsupported("an outlined function that may run off its end");
        } else if mode(&function.name) != mode(&self.program.function.name) {
            return unsupported("an outlined function in another instruction set than its caller");
        }
        let calls = function.instructions().any(|it| has_mask(it) && !self.program.model.is_return(it));
        let is_label = |found: &Instruction| {
            found.opcode.ends_with("_LABEL") && found.opcode != "DBG_LABEL" || found.trailer.0.contains("instr-symbol")
        };
        let is_nounwind =
            |name: &Name| self.program.module.globals.get(name).is_none_or(|it| it.attributes.contains_key("nounwind"));
        if calls && self.program.needs_unwinding() && self.program.has_unwind_table(&function.name) == Some(false) {
            return unsupported("a call from an outlined function that has no unwind table");
        } else if is_nounwind(&function.name)
            && !is_nounwind(&self.program.function.name)
            && function.instructions().any(|it| has_mask(it) || matches!(self.linkage(it), Some(Linkage::TailCall(_))))
        {
            return unsupported("an outlined function that makes a call and says that it never unwinds");
        } else if function.instructions().any(|it| is_label(it) || self.program.model.isa.has_local_label(it)) {
            return unsupported("a label in an outlined function");
        }
        let is_local = |operand: &Operand| match operand {
            Operand::Symbol(it) => matches!(it.symbol, Symbol::Stack(_) | Symbol::Constant(_) | Symbol::JumpTable(_)),
            _ => matches!(operand, Operand::Block(_)),
        };
        let is_elsewhere =
            |it: &Operand| matches!(it, Operand::Symbol(it) if it.offset != 0 || !it.target_flags.is_empty());
        let is_plain = function.vregs.is_empty()
            && function.stack.is_empty()
            && !instruction.operands.iter().any(is_elsewhere)
            && !function.instructions().flat_map(|found| &found.operands).any(is_local);
        match &function.blocks[..] {
            [block] if is_plain => Ok(&block.instructions),
            _ => unsupported("an outlined function that is not one plain block"),
        }
    }

    /// An unwinder that starts at a call within a called body must find the caller by the body's own directives.
    fn check_directives(&self, body: &[Instruction]) -> Result<()> {
        let calls: Vec<_> = (0..body.len()).filter(|&place| has_mask(&body[place])).collect();
        let Some(&first) = calls.first().filter(|_| self.program.needs_unwinding()) else { return Ok(()) };
        let pushed =
            |found: &Instruction| if let Some(Linkage::Push(it)) = self.linkage(found) { Some(it) } else { None };
        let needs_mark = self.program.model.isa.abi().unwinds_by_marks(self.program);
        let mut marked = body[..first].iter().filter(|found| !needs_mark || found.flags.contains(Flags::FRAME_SETUP));
        let is_described = marked.find_map(pushed).is_some_and(|bytes| {
            calls.iter().all(|&call| self.program.describes_push(&body[..call], LINK_REGISTER, bytes))
        });
        let own = self.program.model.register(LINK_REGISTER);
        let is_link = |it: &RegOperand| matches!(&it.reg, Reg::Physical(name) if self.program.model.register(name).zip(own).is_some_and(|(it, own)| it.overlaps(own)));
        let writes_link = |it: &Instruction| register_operands(it).any(|operand| is_def(operand) && is_link(operand));
        let is_whole = !body.iter().take_while(|it| pushed(it).is_none()).any(writes_link);
        let pops = |it: &Instruction| matches!(self.linkage(it), Some(Linkage::Pop(_)));
        let is_outstanding = calls.iter().all(|&call| !body[..call].iter().any(pops));
        if is_described && is_whole && is_outstanding && body.iter().filter_map(pushed).count() == 1 {
            Ok(())
        } else {
            unsupported("these unwind directives")
        }
    }

    /// Later passes take a register that a call does not name to be as it was.
    fn names_writes(&self, call: &'a Instruction, body: &'a [Instruction]) -> bool {
        let program = self.program;
        let written = |found| program.physical(found).filter(|it| is_def(it.0) && it.1 != "sp").map(|it| it.2);
        let code = body.iter().filter(|found| !program.model.is_return(found));
        !program.function.tracks_reg_liveness
            || code.flat_map(written).all(|register| program.model.keeps_live(written(call), register))
    }

    fn add_callee(&mut self, instruction: &'a Instruction) -> Result<()> {
        let body = self.body(instruction)?;
        let site =
            Site { instruction, is_new: self.old_callees.iter().all(|old| Some(&old.name) != callee(instruction)) };
        self.pass_veneer(instruction.line);
        match self.linkage(instruction) {
            Some(Linkage::Call) if !self.names_writes(instruction, body) => {
                Err(Fault::Stuck("a call of an outlined function does not say what that writes"))
            }
            Some(Linkage::Call) => {
                self.calls += 1;
                self.emit(CALL, instruction.line, [register(link(), RegFlags::DEF), Operand::Imm(self.calls)]);
                self.add_called(body, site, self.calls)
            }
            Some(Linkage::TailCall(_)) if body.last().is_some_and(|last| self.program.model.is_return(last)) => {
                // Such a body has directives of its own, which would have to describe the caller's frame.
                if body[..body.len() - 1].iter().any(has_mask) && self.program.needs_unwinding() {
                    return unsupported("these unwind directives");
                }
                self.add_all(body, Some(site))
            }
            _ => unsupported("this use of an outlined function"),
        }
    }

    fn may_keep_less(&self, call: &Instruction) -> bool {
        let (module, name) = (self.program.module, &self.program.function.name);
        let convention = call.operands.iter().find_map(|operand| match operand {
            Operand::Symbol(it) => {
                module.globals.get(self.program.linked_name(&it.symbol)?)?.calling_convention.as_ref()
            }
            _ => None,
        });
        convention.is_some_and(|it| !["ccc", "fastcc", "arm_aapcscc", "arm_aapcs_vfpcc"].contains(&it.as_str()))
            || KEEP_LESS.iter().any(|word| module.body_mentions(name, word))
    }

    /// Adds a body that is to return to the call with this number.
    fn add_called(&mut self, body: &'a [Instruction], site: Site<'a>, number: i64) -> Result<()> {
        let is_return = |found: &Instruction| self.program.model.is_return(found);
        let Some((last, rest)) = body.split_last().filter(|(_, rest)| !rest.iter().any(is_return)) else {
            return unsupported("an outlined function that is not one plain block");
        };
        self.check_directives(rest)?;
        let pushes = self.pushes.len();
        self.add_all(rest, Some(site))?;
        if self.pushes.len() != pushes {
            return unsupported("an outlined function that ends with other pushes than it began with");
        }
        let returns_by = |address| [register(address, RegFlags::empty()), Operand::Imm(number)];
        match self.linkage(last) {
            Some(Linkage::Return(address)) => self.emit(RETURN, last.line, returns_by(address)),
            Some(Linkage::TailCall(call))
                if matches!(call.operands.first(), Some(Operand::Reg(_))) && self.program.enforces_branch_targets() =>
            {
                return unsupported("an indirect call that becomes a jump, where branch targets are enforced");
            }
            Some(Linkage::TailCall(call)) if !site.is_new && self.may_keep_less(&call) => {
                return unsupported("a thunk whose callee may keep fewer registers than usual");
            }
            Some(Linkage::TailCall(mut call)) => {
                self.emit(RETURN, last.line, returns_by(link()));
                let written = rest.iter().flat_map(register_operands).filter(|operand| is_def(operand));
                call.line = last.line;
                self.annotations.complete_call(&mut call, site, written, self.program);
                self.add_call(call, site)?;
            }
            _ => return unsupported("this end of an outlined function"),
        }
        Ok(())
    }
}
