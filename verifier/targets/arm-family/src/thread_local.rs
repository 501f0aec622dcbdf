//! Finding a thread-local variable. The address of such a global is that of the running thread's copy.

use mirtv_generic::routines::add_routine;
use mirtv_ir::{Name, Operand, Symbol};
use mirtv_machine::{Lane, ObjectKey, Program, Result, Step, Table};
use mirtv_term::Term;

const NOT_A_DESCRIPTOR: &str = "a search for a thread-local variable without its descriptor";

/// Whether the module says that a symbol is thread-local. `None` if it does not declare it.
pub fn is_thread_local(cx: &Step, symbol: &Symbol) -> Option<bool> {
    let Symbol::Global(name) = symbol else { return None };
    Some(cx.program.module.globals.get(name)?.thread_local)
}

/// Windows finds a variable through a chain of loads that nothing here relates to its address.
pub fn doubt(before: &Program, after: &Program) -> Option<&'static str> {
    let is_index = |operand: &Operand| matches!(operand, Operand::Symbol(it) if matches!(&it.symbol, Symbol::External(name) if name == "_tls_index"));
    let has_index = |program: &Program| program.function.instructions().flat_map(|it| &it.operands).any(is_index);
    (after.triple.contains("windows") && has_index(after) && !has_index(before))
        .then_some("Windows's thread-local storage is not modelled")
}

/// The thread pointer has one value in a proof, so inline assembly may not write its register.
pub fn obstacle(program: &Program) -> Option<&'static str> {
    let writes_it = |operand: &Operand| {
        let Operand::Symbol(text) = operand else { return false };
        let Symbol::External(text) = &text.symbol else { return false };
        let text = text.to_lowercase();
        [["msr", "tpidr"], ["msr", "c13"], ["mcr", "c13"]].iter().any(|words| words.iter().all(|it| text.contains(it)))
    };
    let assembly = program.function.instructions().filter(|found| found.opcode.starts_with("INLINEASM"));
    assembly.filter_map(|found| found.operands.first()).any(writes_it).then_some("a change of the thread pointer")
}

/// The variable whose descriptor `pointer` visibly is.
pub fn described<'a>(cx: &Step<'_, 'a>, pointer: Term<'a>) -> Option<Name> {
    let (object, offset) = cx.objects.resolve(pointer)?;
    match &object.key {
        ObjectKey::Descriptor(name) if offset == 0 => Some(name.clone()),
        _ => None,
    }
}

/// The variable whose control block `pointer` visibly is, where thread-local storage is emulated.
pub fn emulated<'a>(cx: &Step<'_, 'a>, pointer: Term<'a>) -> Option<Name> {
    // A block that is only declared has no size, and a concrete run cannot resolve a pointer to it.
    cx.objects.among([pointer]).iter().find_map(|object| match &object.key {
        ObjectKey::Global(block) if object.address == pointer => block.strip_prefix("__emutls_v.").map(Name::from),
        _ => None,
    })
}

/// What the system's `routine` gives for `arguments`, which are known to describe `variable`, if there is one. Other
/// arguments may describe nothing, and then the call is undefined.
pub fn address<'a>(
    cx: &mut Step<'_, 'a>,
    routine: &str,
    variable: Option<Name>,
    arguments: &[Lane<'a>],
) -> Result<Term<'a>> {
    let width = cx.program.model.isa.pointer_bits();
    cx.undefined_if(cx.terms.any(arguments.iter().map(|argument| argument.poison)), NOT_A_DESCRIPTOR)?;
    if let Some(name) = variable {
        return Ok(cx.objects.global(cx.program, &name, width));
    }
    cx.approximate("it is not known which thread-local variable is sought");
    let arguments: Vec<_> = arguments.iter().map(|argument| argument.bits).collect();
    cx.undefined_if(cx.terms.apply(&format!("{routine} fails"), 1, &arguments), NOT_A_DESCRIPTOR)?;
    Ok(cx.terms.apply(routine, width, &arguments))
}

/// Adds a routine that gives the address of the variable which `recognise` finds from its argument.
pub fn add_search(
    table: &mut Table,
    routine: &'static str,
    recognise: for<'a> fn(&Step<'_, 'a>, Term<'a>) -> Option<Name>,
) {
    add_routine(
        table,
        routine,
        |pointer| ([pointer], [pointer]),
        move |cx, [pointer]| {
            let variable = recognise(cx, pointer.bits);
            Ok([address(cx, routine, variable, &[pointer])?.into()])
        },
    );
}
