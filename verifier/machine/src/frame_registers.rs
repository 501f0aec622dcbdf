//! What a function's attributes and frame say of the registers that its prologue will need.

use mirtv_ir::Name;

use crate::{Program, Register, Result, Step};

/// A register that holds an address in the frame from the prologue to the epilogue.
pub struct FrameRegister {
    /// Such as `frame pointer`. It stays the same when a placeholder becomes a real register.
    pub role: &'static str,
    pub name: Name,
}

impl FrameRegister {
    pub const STACK: &'static str = "stack pointer";
    pub const FRAME: &'static str = "frame pointer";
    pub const BASE: &'static str = "base pointer";

    pub fn new(role: &'static str, name: &str) -> Self {
        FrameRegister { role, name: name.into() }
    }
}

impl<'a> Program<'a> {
    pub fn frame_pointer(&self) -> Option<&'a Register> {
        let found = self.model.isa.frame_registers(self).into_iter().find(|it| it.role == FrameRegister::FRAME)?;
        self.model.register(&found.name)
    }

    /// A number of `frameInfo`, or zero.
    pub fn frame_number(&self, key: &str) -> u64 {
        self.function.frame.get(key).and_then(|number| number.parse().ok()).unwrap_or(0)
    }

    pub fn has_variable_frame(&self) -> bool {
        self.function.stack.iter().any(|object| object.variable_sized)
    }

    /// Whether some object needs more than the `alignment` that the stack has on entry.
    pub fn realigns_stack(&self, alignment: u64) -> bool {
        self.frame_number("maxAlignment") > alignment && self.attribute("no-realign-stack").is_none()
    }

    /// Whether it asks for a frame pointer, or has a frame that the stack pointer alone cannot find or undo.
    pub fn keeps_frame_pointer(&self, stack_alignment: u64) -> bool {
        let is_set = |key: &str| self.function.frame.get(key).is_some_and(|value| value == "true");
        let is_asked = match self.attribute("frame-pointer") {
            Some("all" | "reserved") => true,
            Some(policy) => policy.starts_with("non-leaf") && is_set("hasCalls"),
            None => false,
        };
        let is_needed =
            self.has_variable_frame() || self.realigns_stack(stack_alignment) || is_set("isFrameAddressTaken");
        (is_asked || is_needed) && self.attribute("naked").is_none()
    }
}

impl Step<'_, '_> {
    /// Where frames are to be chained, a callee must find the caller's frame pointer at this function's.
    pub(crate) fn check_frame_record(&mut self) -> Result<()> {
        let policy = self.program.attribute("frame-pointer");
        let is_chained = policy.is_some_and(|policy| policy == "all" || policy.starts_with("non-leaf"));
        let Some(pointer) = self.program.frame_pointer().filter(|_| is_chained) else { return Ok(()) };
        let address = self.register_value(pointer).bits;
        let is_lost = self.machine.read(address, pointer.width() / 8)?.bits.differs(self.entry_value(pointer));
        self.undefined_if(is_lost, "a frame pointer that does not lead to the caller's")
    }
}
