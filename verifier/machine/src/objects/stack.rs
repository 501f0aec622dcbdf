//! The addresses of stack objects, before a frame is laid out and while it is.

use mirtv_ir::{StackId, StackObject};
use mirtv_term::Term;

use super::{FIRST_APERTURE, ObjectKey, Objects};
use crate::frame::{frame_number, local_offset};
use crate::{Program, Result, Side, unsupported};

impl<'a> Objects<'a> {
    /// Lays the frame below the stack pointer on entry, and gives the input's own, if the pair has a layout.
    pub fn anchor(&self, after: &Program, top: Term<'a>) -> Option<Term<'a>> {
        let layout = self.placement.layout?;
        self.top.set(self.wave_frame.is_none().then_some(top));
        // The output names none of its objects, but a concrete run must know them all.
        for id in (0..after.function.stack.len() as u32).filter(|_| self.concrete) {
            self.stack(after, StackId(id), top.width()).ok();
        }
        self.top.get().map(|top| layout.bottom(top))
    }

    /// Whether a concrete address lies in a frame that only the output has laid out, or just below it.
    pub fn is_in_new_frame(&self, address: u64) -> bool {
        let depth = match self.wave_frame {
            Some(frame) if (FIRST_APERTURE..FIRST_APERTURE + 16).contains(&(address >> 32)) => {
                frame.start.to_u64().and_then(|start| (address as u32 as u64 + 1).checked_sub(start))
            }
            _ => self.top.get().and_then(|top| top.to_u64()?.checked_sub(address)),
        };
        self.placement
            .layout
            .zip(depth)
            .is_some_and(|(layout, depth)| (1..layout.size.saturating_add(1 << 16)).contains(&depth))
    }

    /// Whether an address lies among the incoming arguments of a function of LLVM IR, where no pointer reaches.
    pub fn is_argument(&self, address: Term<'a>) -> bool {
        let start = self.top.get().or_else(|| Some(self.by_key.borrow().get(&ObjectKey::Incoming)?.address));
        let offset = start.filter(|_| self.functions[0].is_llvm_ir()).and_then(|start| address.distance_from(start));
        let holds = |object: &StackObject, offset: i128| {
            (0..object.size.into()).contains(&(offset - i128::from(object.offset)))
        };
        offset.is_some_and(|offset| self.functions[0].stack.iter().any(|it| it.immutable && holds(it, offset)))
    }

    /// The output's object that holds one of this side's.
    pub(super) fn home(&self, side: Side, id: StackId) -> Option<StackId> {
        if side == Side::After { Some(id) } else { self.placement.homes.get(id.0 as usize).copied().flatten() }
    }

    pub(super) fn stack_key(&self, side: Side, id: StackId) -> ObjectKey {
        let shared = self.home(side, id).filter(|home| self.is_home[home.0 as usize]);
        shared.map_or(ObjectKey::Private(side, id), ObjectKey::Stack)
    }

    pub fn stack(&self, program: &Program, id: StackId, width: u32) -> Result<Term<'a>> {
        let (side, aperture) = (program.side, self.aperture_of(program, program.model.isa.stack_space()));
        let own = &self.functions[side as usize].stack[id.0 as usize];
        let home = self.home(side, id).map(|home| &self.functions[1].stack[home.0 as usize]);
        let described = home.unwrap_or(own);
        let is_laid_out = (own.fixed || home.is_some()) && described.stack_id.is_none();
        if own.stack_id.as_ref().is_some_and(|stack| stack.contains("scalable")) {
            unsupported("scalable vectors")
        } else if own
            .stack_id
            .as_ref()
            .is_some_and(|it| it != "default" && (it != "sgpr-spill" || program.wave.is_none()))
        {
            unsupported("an object that is not on the ordinary stack")
        } else if let Some(layout) = self.placement.layout.filter(|_| is_laid_out) {
            let address = match (self.wave_frame, self.top.get()) {
                (Some(frame), _) => if own.fixed { frame.start } else { frame.base }.plus(described.offset),
                (_, Some(top)) => layout.address(described, top),
                _ => return unsupported("the insertion of a prologue"),
            };
            if self.concrete && !own.fixed {
                self.object(self.stack_key(side, id), width, |object| {
                    (object.name, object.address) = (format!("%stack.{}", own.number), address);
                    object.aperture = aperture;
                    (object.size, object.alignment) = (Some(described.size), described.alignment);
                });
            }
            Ok(aperture.map_or(address, |high| address.concat(high).zext(width)))
        } else if own.fixed {
            let base = self.object(ObjectKey::Incoming, width, |object| {
                let stated = self.functions[0].stack.iter().filter(|fixed| fixed.fixed);
                let aligned = stated.filter(|fixed| (fixed.offset as u64).is_multiple_of(fixed.alignment));
                object.name = "the incoming arguments".into();
                object.aperture = aperture;
                object.alignment = aligned.map(|fixed| fixed.alignment).max().unwrap_or(1);
            });
            Ok(base.advance(own.offset))
        } else if let Some(offset) = local_offset(described).filter(|_| self.gathers_locals) {
            let locals = self.functions[1].stack.iter().filter(|object| local_offset(object).is_some());
            let alignment = locals.map(|object| object.alignment).max().unwrap_or(1);
            let size = frame_number(self.functions[1], "localFrameSize").unwrap_or(0).next_multiple_of(alignment);
            let base = self.object(ObjectKey::Locals, width, |object| {
                object.name = "the block of locals".into();
                (object.size, object.aperture, object.alignment) = (Some(size), aperture, alignment);
            });
            Ok(base.advance(i128::from(offset) + if offset < 0 { size.into() } else { 0 }))
        } else {
            Ok(self.object(self.stack_key(side, id), width, |object| {
                object.name = format!("%stack.{}", own.number);
                (object.size, object.aperture, object.alignment) =
                    (Some(described.size), aperture, described.alignment);
            }))
        }
    }
}
