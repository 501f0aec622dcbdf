//! What a function's attributes and frame say of the registers that its prologue will need.

use crate::outlining::LINK_REGISTER;
use mirtv_ir::Name;

use crate::signing::Key;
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

    /// The frame pointer, if callees may follow it from frame to frame.
    pub(crate) fn chained_frame_pointer(&self) -> Option<&'a Register> {
        let policy = self.attribute("frame-pointer")?;
        (policy == "all" || policy.starts_with("non-leaf")).then(|| self.frame_pointer())?
    }

    /// A number of `frameInfo`, or zero.
    pub fn frame_number(&self, key: &str) -> u64 {
        crate::frame::frame_number(self.function, key).unwrap_or(0)
    }

    /// Whether a flag of `frameInfo` is set.
    pub fn frame_says(&self, key: &str) -> bool {
        self.function.frame.get(key).is_some_and(|value| value == "true")
    }

    /// A setting for probes of the stack, from the function's attributes or else the module's flags.
    pub fn probing(&self, name: &str) -> Option<&str> {
        self.attribute(name).or_else(|| self.module.flags.get(name).map(|value| value.as_str()))
    }

    /// Whether the stack pointer may not skip a page.
    pub fn probes_stack(&self) -> bool {
        self.probing("probe-stack").is_some_and(|value| value != "none") || self.triple.contains("windows")
    }

    pub fn has_variable_frame(&self) -> bool {
        self.function.stack.iter().any(|object| object.variable_sized)
    }

    /// Whether it does not rely on the `alignment` that the stack has on entry, or some object needs more.
    pub fn realigns_stack(&self, alignment: u64) -> bool {
        let is_asked = self.attribute("stackrealign").is_some() || self.attribute("alignstack").is_some();
        let needs_more = self.function.stack.iter().any(|object| !object.fixed && object.alignment > alignment);
        (is_asked || needs_more || self.frame_number("maxAlignment") > alignment)
            && self.attribute("no-realign-stack").is_none()
    }

    /// Whether it asks for a frame pointer, or has a frame that the stack pointer alone cannot find or undo.
    pub fn keeps_frame_pointer(&self, stack_alignment: u64) -> bool {
        let is_asked = match self.attribute("frame-pointer") {
            Some("all" | "reserved") => true,
            Some(policy) => policy.starts_with("non-leaf") && self.frame_says("hasCalls"),
            None => false,
        };
        let is_needed =
            self.has_variable_frame() || self.realigns_stack(stack_alignment) || self.frame_says("isFrameAddressTaken");
        (is_asked || is_needed) && self.attribute("naked").is_none()
    }
}

impl Step<'_, '_> {
    /// Where frames are chained, the frame pointer must lead to the caller's and to the return address.
    pub(crate) fn check_frame_record(&mut self) -> Result<()> {
        let Some(pointer) = self.program.chained_frame_pointer() else { return Ok(()) };
        let (address, bytes) = (self.register_value(pointer).bits, pointer.width() / 8);
        let top = self.machine.unit_on_entry(self.program.model.isa.stack_pointer()).bits;
        for (register, offset) in [(pointer, 0), (self.program.register(LINK_REGISTER)?, bytes)] {
            let (found, plain) = (self.machine.read(address.plus(offset), bytes)?.bits, self.entry_value(register));
            let signed = Key::of(self.program).sign(plain, top);
            let is_lost = found.differs(if offset > 0 && found == signed { signed } else { plain });
            self.undefined_if(is_lost, "a frame pointer that does not lead to the frame record")?;
        }
        Ok(())
    }
}
