//! LLVM IR as one more instruction set.
//!
//! [`lower`] spells a function out in the generic opcodes, so that no operation's meaning is written twice, and in a
//! few [of its own](opcodes) for what only LLVM IR has. Values cross calls where the target's
//! [`Abi`](mirtv_machine::Abi) puts them. An aggregate is one register for each scalar or vector in it.
//!
//! Where LLVM IR lets a compiler do either of two things, such as to make a tail call or not, the lowering does what
//! the output [seems to have done](hints), provided that it is allowed. So the result always refines the LLVM IR.

mod addresses;
mod assembly;
mod attributes;
mod builder;
mod calls;
mod carriers;
mod control;
mod entry;
mod hints;
mod instructions;
mod intrinsics;
mod lanes;
mod memory;
mod once;
pub mod opcodes;
mod pointers;
mod protector;
mod segment;
mod values;

use mirtv_ir::code::Definition;
use mirtv_ir::{Function, triple};
use mirtv_machine::{Fault, Input, Model, Platform, Program};

use builder::Builder;
use hints::Hints;

pub struct Lowered {
    /// Each instruction has its place in the function, from 1, for a line.
    pub function: Function,
    /// The line of the file that each of those comes from.
    pub lines: Vec<u32>,
    /// Why an output that differs may be right all the same.
    pub doubt: Option<&'static str>,
    /// The output's file has other LLVM IR for the function, and its memory operands speak of that.
    pub is_rewritten: bool,
}

/// Why a function cannot be lowered, and the line of the input's file that shows it.
pub struct Refusal {
    pub fault: Fault,
    pub line: u32,
}

/// `definition` is that of the input's function.
pub fn lower(
    definition: &Definition,
    [input, output]: [Input; 2],
    model: &Model,
    platform: Platform,
) -> Result<Lowered, Refusal> {
    // llc's command line shows in the attributes that it prints, and the rules hold those against the input's.
    let module = if output.module.globals.contains_key(&input.function.name) { output.module } else { input.module };
    let bare = Program::alone(Input::new(module, input.function), model, platform);
    // The output's is the one that llc went by.
    if !triple::has_known_conventions(output.module.triple.as_deref().unwrap_or(bare.triple)) {
        let fault = Fault::Unsupported("the calling conventions of this triple".into());
        return Err(Refusal { fault, line: input.function.line });
    }
    let header = model.isa.abi().header(&bare, output.function);
    let mut headed = input.function.clone();
    headed.info = header.map_err(|fault| Refusal { fault, line: input.function.line })?;
    let target = Program::alone(Input::new(module, &headed), model, platform);
    let hints = Hints::new(output.function, model);
    let mut builder = Builder::new(definition, input, &target, &hints);
    if let Err(fault) = builder.function() {
        return Err(Refusal { fault, line: builder.line });
    }
    let mut lowered = builder.finish();
    let other = hints::other_definition([input, output]);
    if other.as_ref().is_some_and(|other| other.handlers != definition.handlers) {
        let what = "an output whose LLVM IR, from which exception tables are made, has other handlers";
        return Err(Refusal { fault: Fault::Unsupported(what.into()), line: input.function.line });
    } else if other.as_ref().is_some_and(|other| other.globals.iter().any(|name| name == "llvm.stackprotector"))
        && !lowered.function.frame.contains_key("stackProtector")
    {
        let what = "a stack guard that llc's passes on LLVM IR have added";
        return Err(Refusal { fault: Fault::Unsupported(what.into()), line: input.function.line });
    } else if let Some(other) = other.filter(|other| other.digest != definition.digest) {
        lowered.is_rewritten = true;
        let why = "llc's passes on LLVM IR have changed what the function calls or uses";
        lowered.doubt = lowered.doubt.or(hints::have_other_effects(definition, &other).then_some(why));
    }
    Ok(lowered)
}
