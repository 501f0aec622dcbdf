//! The words that the linker or loader fills in.

use mirtv_ir::Name;
use mirtv_term::Term;

use super::{ObjectKey, Objects};
use crate::Program;

impl<'a> Objects<'a> {
    /// The address of the table entry that holds the address of the global `name`.
    pub fn got_entry(&self, name: &Name, width: u32) -> Term<'a> {
        self.linked_word(ObjectKey::Got(name.clone()), format!("the table entry of @{name}"), width)
    }

    /// The address of a thread-local variable's descriptor. Only its first word is known.
    pub fn descriptor(&self, name: &Name, width: u32) -> Term<'a> {
        self.linked_word(ObjectKey::Descriptor(name.clone()), format!("the descriptor of @{name}"), width)
    }

    /// The address of the table entry that points to [`Objects::descriptor`].
    pub fn descriptor_entry(&self, name: &Name, width: u32) -> Term<'a> {
        self.linked_word(ObjectKey::DescriptorEntry(name.clone()), format!("the entry for @{name}'s descriptor"), width)
    }

    /// The address of the table entry that holds a variable's distance from the thread pointer.
    pub fn offset_entry(&self, name: &Name, width: u32) -> Term<'a> {
        self.linked_word(ObjectKey::OffsetEntry(name.clone()), format!("the entry for @{name}'s offset"), width)
    }

    /// The first word of a descriptor. On Darwin it is the routine that finds the variable.
    pub fn descriptor_head(&self, name: &Name, width: u32) -> Term<'a> {
        self.label(&format!("the first word of @{name}'s descriptor"), width)
    }

    pub fn thread_pointer(&self, width: u32) -> Term<'a> {
        self.label("the thread pointer", width)
    }

    /// A constant word that the linker or loader fills in.
    fn linked_word(&self, key: ObjectKey, name: String, width: u32) -> Term<'a> {
        self.object(key, width, |object| {
            object.name = name;
            (object.size, object.alignment, object.constant) = (Some((width / 8).into()), (width / 8).into(), true);
        })
    }

    /// What an object holds, if it is a [`Objects::linked_word`].
    pub(super) fn linked_value(&self, program: &Program<'a>, key: &ObjectKey, width: u32) -> Option<Term<'a>> {
        Some(match key {
            ObjectKey::Got(name) => self.global(program, name, width),
            ObjectKey::Descriptor(name) => self.descriptor_head(name, width),
            ObjectKey::DescriptorEntry(name) => self.descriptor(name, width),
            ObjectKey::OffsetEntry(name) => self.global(program, name, width) - self.thread_pointer(width),
            _ => return None,
        })
    }
}
