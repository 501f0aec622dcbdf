//! Stack protectors. llc puts the guard in the frame in LLVM IR, and mostly leaves its check to the selector.

use mirtv_ir::code::{Operation, Value};
use mirtv_ir::{Layout, MemFlags, MemOperand, Operand, Predicate, Shape, StackId, Symbol, VReg};
use mirtv_machine::{Result, unsupported};

use crate::builder::{Builder, read, symbol};
use crate::memory::bare;
use crate::opcodes::UNREACHABLE;

const GUARD: &str = "__stack_chk_guard";
const FAILURE: &str = "__stack_chk_fail";
/// The size of the least array of characters that `ssp` protects.
const USUAL_BUFFER: u64 = 8;

/// Whether a type is an array that passes a test of its length and its element, or a structure with one.
fn has_array(ty: &Layout, test: &dyn Fn(u64, &Layout) -> bool) -> bool {
    match &ty.shape {
        Shape::Array(count, element) => test(*count, element),
        Shape::Struct(fields) => fields.iter().any(|field| has_array(&field.1, test)),
        _ => false,
    }
}

impl Builder<'_> {
    /// `llvm.stackguard`.
    pub fn load_guard(&mut self) -> Result<VReg> {
        let is_elsewhere = |(key, value): (&mirtv_ir::Name, &mirtv_ir::Name)| {
            key.starts_with("stack-protector-guard") && value != "global"
        };
        if self.module.flags.iter().any(is_elsewhere)
            || ["windows", "openbsd"].iter().any(|it| self.target.triple.contains(it))
        {
            return unsupported("a stack guard that is not the usual global");
        }
        self.doubt(self.hints.names_guard_as_volatile(GUARD).then_some("the stack guard may be read as volatile"));
        let (ty, named) = (self.pointer_type(), Symbol::Global(GUARD.into()));
        let (address, guard) = (self.compute("G_GLOBAL_VALUE", ty, [symbol(named.clone())]), self.register(ty));
        let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
        self.load(guard, address, MemOperand { symbol: Some(named), ..bare(flags, ty, (ty.bits() / 8).into()) });
        Ok(guard)
    }

    fn guard_slot(&mut self, object: StackId, direction: MemFlags) -> (VReg, MemOperand) {
        let ty = self.pointer_type();
        let operand = bare(direction | MemFlags::VOLATILE, ty, (ty.bits() / 8).into());
        (self.address_of(object), MemOperand { symbol: Some(Symbol::Stack(object)), ..operand })
    }

    /// `llvm.stackprotector`.
    pub fn store_guard(&mut self, guard: &Value, slot: &Value) -> Result<()> {
        let Some(object) = self.object_at(slot).filter(|_| self.block.0 == 0 && self.guard.is_none()) else {
            return unsupported("a stack protector that is not set once, in an `alloca`, on entry");
        };
        let (guard, (address, operand)) = (self.operand(guard)?, self.guard_slot(object, MemFlags::STORE));
        self.store(guard, address, operand);
        let number = self.function.stack[object.0 as usize].number;
        self.function.frame.insert("stackProtector".into(), format!("%stack.{number}").into());
        self.guard = Some(object);
        Ok(())
    }

    /// Whether LangRef promises a protector, whatever a compiler finds out about the addresses that are taken.
    fn needs_guard(&self) -> bool {
        let has = |name| self.target.attribute(name).is_some();
        let least = self.target.attribute("stack-protector-buffer-size").and_then(|size| size.parse().ok());
        let is_buffer = |count: u64, element: &Layout| {
            has("sspstrong") || element.shape == Shape::Integer(8) && count >= least.unwrap_or(USUAL_BUFFER)
        };
        let is_vulnerable = |alloca: &Operation| {
            let Some(ty) = &alloca.ty else { return false };
            match alloca.operands.first().map_or(Some(1), Value::integer) {
                Some(1) => has_array(ty, &is_buffer),
                Some(count) => has("sspstrong") || count as u64 >= least.unwrap_or(USUAL_BUFFER),
                None => true,
            }
        };
        let mut allocas = self.definition.operations().filter(|operation| operation.opcode == "alloca");
        !has("safestack") && (has("sspreq") || (has("ssp") || has("sspstrong")) && allocas.any(is_vulnerable))
    }

    /// Before the function is left: goes on, in a new block, only if the frame still has its guard.
    pub fn check_guard(&mut self) -> Result<()> {
        let reads_guard = |it: &&Operation| it.opcode == "load" && it.has_word("volatile");
        let mut loads = self.definition.operations().filter(reads_guard).filter_map(|it| it.operands.first());
        let is_checked = self.definition.globals.iter().any(|name| name == FAILURE)
            && loads.any(|pointer| self.guard.is_some() && self.object_at(pointer) == self.guard);
        let is_asked = ["ssp", "sspstrong", "sspreq"].iter().any(|name| self.target.attribute(name).is_some());
        if self.guard.is_none() && self.needs_guard() {
            return unsupported("a function that must have a stack protector, before llc has given it one");
        }
        let Some(object) = self.guard.filter(|_| is_asked && !is_checked) else { return Ok(()) };
        let (held, (address, operand)) = (self.register(self.pointer_type()), self.guard_slot(object, MemFlags::LOAD));
        self.load(held, address, operand);
        let guard = self.load_guard()?;
        let (is_lost, failure, success) =
            (self.compare(Predicate::Ne, guard, held), self.add_block(), self.add_block());
        self.emit("G_BRCOND", &[], [read(is_lost), Operand::Block(failure)]);
        self.emit("G_BR", &[], [Operand::Block(success)]);
        self.block = failure;
        self.call_plainly(FAILURE)?;
        self.emit(UNREACHABLE, &[], []);
        self.block = success;
        Ok(())
    }
}
