//! Intrinsics, and the functions of the C library that a selector may take for one.

use mirtv_ir::code::{Operation, Value, ValueKind};
use mirtv_ir::{Flags, GlobalKind, MemFlags, MemOperand, Name, Operand, Predicate, Shape, StackId, Symbol, VReg};
use mirtv_machine::{Result, malformed, unsupported};

use crate::builder::{Builder, read, scalar, symbol, type_of};
use crate::instructions::exactly;
use crate::opcodes::{ASSUME, FMULADD, POISON_UNLESS};

/// Each is the generic opcode of its own name, in capitals and with no dots.
const NAMESAKES: &str = "smin smax umin umax bswap bitreverse ctpop fshl fshr sadd.sat uadd.sat ssub.sat usub.sat \
    sshl.sat ushl.sat smul.fix umul.fix smul.fix.sat umul.fix.sat sdiv.fix udiv.fix sdiv.fix.sat udiv.fix.sat scmp ucmp \
    fabs fma lround llround ptrmask stacksave stackrestore trap debugtrap ubsantrap";
/// The same, after an `F`.
const FLOAT_NAMESAKES: &str = "sqrt ceil floor rint nearbyint copysign canonicalize minnum maxnum minimum maximum \
    minimumnum maximumnum sin cos tan asin acos atan atan2 sinh cosh tanh exp exp2 exp10 log log2 log10 pow powi ldexp \
    frexp modf sincos";
const OTHERS: [(&str, &str); 20] = [
    ("trunc", "G_INTRINSIC_TRUNC"),
    ("round", "G_INTRINSIC_ROUND"),
    ("roundeven", "G_INTRINSIC_ROUNDEVEN"),
    ("lrint", "G_INTRINSIC_LRINT"),
    ("llrint", "G_INTRINSIC_LLRINT"),
    ("fmuladd", FMULADD),
    ("fptosi.sat", "G_FPTOSI_SAT"),
    ("fptoui.sat", "G_FPTOUI_SAT"),
    ("is.fpclass", "G_IS_FPCLASS"),
    ("sadd.with.overflow", "G_SADDO"),
    ("uadd.with.overflow", "G_UADDO"),
    ("ssub.with.overflow", "G_SSUBO"),
    ("usub.with.overflow", "G_USUBO"),
    ("smul.with.overflow", "G_SMULO"),
    ("umul.with.overflow", "G_UMULO"),
    ("vector.reduce.fadd", "G_VECREDUCE_SEQ_FADD"),
    ("vector.reduce.fmul", "G_VECREDUCE_SEQ_FMUL"),
    ("experimental.vector.compress", "G_VECTOR_COMPRESS"),
    ("vector.extract", "G_EXTRACT_SUBVECTOR"),
    ("vector.insert", "G_INSERT_SUBVECTOR"),
];
/// Their last argument is an immediate of the opcode's.
const WITH_IMMEDIATE: &str = "smul.fix* umul.fix* sdiv.fix* udiv.fix* is.fpclass ubsantrap vector.extract \
    vector.insert returnaddress frameaddress";
/// These give back their first argument.
const IDENTITIES: &str = "expect expect.with.probability threadlocal.address launder.invariant.group \
    strip.invariant.group annotation ptr.annotation ssa.copy";
/// These do nothing that can be seen, and nothing is made of their results.
const IDLE: &str = "amdgcn.unreachable dbg.value dbg.declare dbg.label dbg.assign dbg.addr experimental.noalias.scope.decl va_end \
    prefetch donothing sideeffect invariant.end var.annotation pseudoprobe fake.use codeview.annotation";
/// These have no types in their names.
const UNTYPED: &str = "dbg.value dbg.declare dbg.label dbg.assign dbg.addr experimental.noalias.scope.decl donothing \
    sideeffect pseudoprobe fake.use codeview.annotation assume trap debugtrap ubsantrap stackguard stackprotector \
    aarch64.crc32* aarch64.dmb aarch64.dsb aarch64.isb aarch64.hint aarch64.clrex arm.crc32* arm.hint arm.clrex";
/// The functions of the C library that have intrinsics of the same names.
const C_FUNCTIONS: &str = "sqrt ceil floor rint nearbyint copysign sin cos tan asin acos atan atan2 sinh cosh tanh exp \
    exp2 exp10 log log2 log10 pow ldexp fabs trunc round roundeven";
/// Those whose intrinsics have other names.
const LIBRARY: [(&str, &str); 4] =
    [("fmin", "minnum"), ("fmax", "maxnum"), ("fminimum_num", "minimumnum"), ("fmaximum_num", "maximumnum")];

pub fn is_among(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|known| mirtv_ir::fits(known, name))
}

/// An intrinsic's name without `llvm.` and the types that end it.
pub fn stem(name: &str) -> &str {
    let is_type = |part: &str| {
        let element = part.trim_start_matches(['v', 'a']).trim_start_matches(|it: char| it.is_ascii_digit());
        let is_sized = |it: &str| it.starts_with(|first: char| first.is_ascii_digit());
        ["i", "f", "bf", "p"].iter().any(|kind| element.strip_prefix(kind).is_some_and(is_sized))
            || part.starts_with("sl_")
    };
    let name = name.strip_prefix("llvm.").unwrap_or(name);
    let end = name
        .match_indices('.')
        .map(|found| found.0)
        .find(|&at| is_type(name[at + 1..].split('.').next().unwrap_or_default()));
    &name[..end.unwrap_or(name.len())]
}

fn generic_opcode(stem: &str) -> Option<String> {
    let capitals = |text: &str| text.replace('.', "").to_ascii_uppercase();
    match (OTHERS.iter().find(|found| found.0 == stem), stem.strip_prefix("vector.reduce.")) {
        (Some(found), _) => Some(found.1.into()),
        (_, Some(operation)) => Some(format!("G_VECREDUCE_{}", capitals(operation))),
        _ if is_among(NAMESAKES, stem) => Some(format!("G_{}", capitals(stem))),
        _ => is_among(FLOAT_NAMESAKES, stem).then(|| format!("G_F{}", capitals(stem))),
    }
}

/// Whether an intrinsic only computes a value, or does nothing.
pub fn is_pure(name: &str) -> bool {
    let stem = stem(name);
    generic_opcode(stem).is_some() && !stem.contains("trap")
        || [IDENTITIES, IDLE, "abs ctlz cttz assume lifetime.* mem*"].iter().any(|list| is_among(list, stem))
}

fn immediate(value: &Value) -> Result<i64> {
    let unsigned = |number: i64| if value.ty.bits() == Some(1) { number & 1 } else { number };
    value.integer().map(unsigned).map_or_else(|| malformed("an argument of an intrinsic is no constant"), Ok)
}

impl Builder<'_> {
    /// Whether llc takes a name that looks like an intrinsic's for one. If so, it gives the declaration attributes.
    pub fn is_intrinsic(&self, name: &str) -> bool {
        let is_mistyped = is_among(UNTYPED, stem(name)) && name.strip_prefix("llvm.").unwrap_or(name) != stem(name);
        let printed = self.target.module.globals.get(name).filter(|_| self.hints.is_printed);
        let is_called = self.hints.names(name);
        !is_mistyped && !is_called && printed.is_none_or(|declared| declared.attributes.contains_key("nounwind"))
    }

    pub fn intrinsic(&mut self, call: &Operation, name: &str, arguments: &[Value]) -> Result<Vec<VReg>> {
        let stem = stem(name);
        if !self.is_intrinsic(name) {
            return unsupported(format!("{}, which llc takes for no intrinsic", name.escape_debug()));
        } else if is_among(IDLE, stem) {
            return Ok(Vec::new());
        } else if let Some(tag) = call.call.iter().flat_map(|it| &it.bundles).find(|_| stem != "assume") {
            return unsupported(format!("a call with {}", tag.escape_debug()));
        } else if let Some(name) = ["strictfp", "trap-func-name"].into_iter().find(|it| self.has_attribute(call, it)) {
            return unsupported(format!("an intrinsic with `{name}`"));
        } else if stem.ends_with(".inline") && self.hints.may_call_for_ranges() {
            return unsupported("a copy or a fill that must be inline, where the output may call the library for one");
        }
        match (stem, arguments) {
            (_, [first, ..]) if is_among(IDENTITIES, stem) => return self.value(first),
            ("assume", [condition]) => {
                self.operands(std::slice::from_ref(condition)).map(|it| _ = self.emit(ASSUME, &[], it))?
            }
            ("lifetime.start" | "lifetime.end", [.., pointer]) => self.mark_lifetime(stem, pointer)?,
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", _) => {
                self.range(call, stem, arguments)?
            }
            ("va_start", [list]) => self.start_list(call, list)?,
            ("va_copy", [to, from]) => self.copy_list(call, to, from)?,
            ("stackprotector", [guard, slot]) => self.store_guard(guard, slot)?,
            ("stackguard", []) => return self.load_guard().map(|guard| vec![guard]),
            ("abs" | "ctlz" | "cttz", [value, flag]) => {
                return self.flagged(stem, value, immediate(flag)? != 0).map(|it| vec![it]);
            }
            ("aarch64.neon.addp", [first, _]) if matches!(first.ty.lanes().1.shape, Shape::Float(_)) => {
                return self.by_table(call, "aarch64.neon.faddp", arguments);
            }
            _ => return self.by_table(call, self.own_name(name, &self.signature(call)?), arguments),
        }
        Ok(Vec::new())
    }

    /// One that is a generic opcode, or that has a row under its own name.
    fn by_table(&mut self, call: &Operation, stem: &str, arguments: &[Value]) -> Result<Vec<VReg>> {
        let (signature, table) = (self.signature(call)?, &self.target.model.table);
        let results = self.registers_for(&signature.result.ty)?;
        let generic = generic_opcode(stem).filter(|opcode| table.get(opcode).is_some());
        let own = Name::from(format!("llvm.{stem}"));
        // Both sides may have an intrinsic with no model, which is then an event.
        let is_shared = self.has_lanes() && self.hints.calls_intrinsic(&own);
        if generic.is_none() && table.get(&own).is_none() && !is_shared {
            return unsupported(own.escape_debug().to_string());
        }
        let mut operands: Vec<_> = generic.is_none().then_some(Operand::Intrinsic(own)).into_iter().collect();
        // llc gives the declaration its attributes, which a typed one may lack.
        let declared = call.callee().and_then(|name| self.target.module.signature(name)).map(|it| it.parameters);
        for (index, (argument, parameter)) in arguments.iter().zip(&signature.parameters).enumerate() {
            let is_immediate = parameter.has("immarg")
                || declared
                    .iter()
                    .flatten()
                    .filter(|it| !it.ty.is_void())
                    .nth(index)
                    .is_some_and(|it| it.has("immarg"))
                || index + 1 == arguments.len() && is_among(WITH_IMMEDIATE, stem);
            operands.push(if is_immediate {
                Operand::Imm(immediate(argument)?)
            } else {
                read(self.operand(argument)?)
            });
        }
        let memory =
            if generic.is_none() && !self.has_lanes() { self.describe_intrinsic(call, stem, arguments)? } else { None };
        let instruction = self.emit(generic.as_deref().unwrap_or("G_INTRINSIC"), &results, operands);
        (instruction.flags, instruction.memory) = (call.flags, memory.into_iter().collect());
        Ok(results)
    }

    /// The memory operand of a target's load or store. An exclusive one states the type that it moves.
    fn describe_intrinsic(&self, call: &Operation, stem: &str, arguments: &[Value]) -> Result<Option<MemOperand>> {
        let Some(place) = arguments.iter().position(|it| matches!(it.ty.shape, Shape::Pointer { .. })) else {
            return Ok(None);
        };
        let (verb, parameter) = (stem.rsplit('.').next().unwrap_or(stem), &self.signature(call)?.parameters[place]);
        let mut flags = match verb.trim_start_matches('v') {
            verb if verb.starts_with("ld") => MemFlags::LOAD,
            verb if verb.starts_with("st") => MemFlags::STORE,
            _ => return Ok(None),
        };
        let is_exclusive = !stem.contains("neon");
        let ty = match parameter.pointee("elementtype") {
            Some(ty) => Some(type_of(ty)?),
            None if verb.ends_with(['p', 'd']) && is_exclusive => Some(scalar(2 * self.pointer_bits())),
            None if is_exclusive => return unsupported("an exclusive access that does not state its type"),
            None => None,
        };
        flags.set(MemFlags::VOLATILE, is_exclusive);
        let alignment = ty.map_or(parameter.number("align").unwrap_or(1), |ty| ty.bits().div_ceil(8).into());
        Ok(Some(MemOperand { ty, alignment, ..self.describe(call, &arguments[place], flags, None) }))
    }

    /// The intrinsics whose second argument says that one value of the first gives poison.
    fn flagged(&mut self, stem: &str, value: &Value, has_poison: bool) -> Result<VReg> {
        let (source, ty) = (self.operand(value)?, type_of(&value.ty)?);
        let suffix = if has_poison && stem != "abs" { "_ZERO_POISON" } else { "" };
        let result = self.compute(&format!("G_{}{suffix}", stem.to_ascii_uppercase()), ty, [read(source)]);
        if stem != "abs" || !has_poison {
            return Ok(result);
        }
        let least = self.splat(ty, &(num_bigint::BigUint::from(1u8) << (ty.element().bits() - 1)));
        let fits = self.compare(Predicate::Ne, source, least);
        Ok(self.compute(POISON_UNLESS, ty, [read(result), read(fits)]))
    }

    /// The object of fixed size that a pointer is the very address of.
    pub fn object_at(&self, pointer: &Value) -> Option<StackId> {
        self.objects.get(self.pointers.alloca(pointer)?).copied()
    }

    fn mark_lifetime(&mut self, stem: &str, pointer: &Value) -> Result<()> {
        match self.object_at(pointer) {
            Some(object) => {
                let opcode = if stem == "lifetime.start" { "LIFETIME_START" } else { "LIFETIME_END" };
                self.emit(opcode, &[], [symbol(Symbol::Stack(object))]);
            }
            // Without the start, the object's other markers would say that it is dead while it is in use.
            None if stem == "lifetime.start" && !matches!(pointer.kind, ValueKind::Undef | ValueKind::Poison) => {
                return unsupported("a lifetime that starts through a pointer that is no `alloca`");
            }
            None => self.doubt(Some("a lifetime is marked through a pointer that is no `alloca`")),
        }
        Ok(())
    }

    /// A copy or a fill.
    fn range(&mut self, call: &Operation, stem: &str, arguments: &[Value]) -> Result<()> {
        let ([to, source, length, is_volatile], signature) = (exactly(arguments)?, self.signature(call)?);
        let bytes = length.integer().and_then(|bytes| u64::try_from(bytes).ok());
        let volatility = if immediate(is_volatile)? != 0 { MemFlags::VOLATILE } else { MemFlags::empty() };
        let is_fill = stem.starts_with("memset");
        let sides = [(to, MemFlags::STORE), (source, MemFlags::LOAD)].into_iter().take(if is_fill { 1 } else { 2 });
        let describe = |((pointer, flags), parameter): ((&Value, MemFlags), &mirtv_ir::code::Parameter)| MemOperand {
            alignment: parameter.number("align").unwrap_or(1),
            ..self.describe(call, pointer, flags | volatility, bytes)
        };
        let memory = sides.zip(&signature.parameters).map(describe).collect();
        self.doubt((!volatility.is_empty()).then_some("a volatile copy or fill may be made in pieces"));
        let opcode = if is_fill {
            "G_MEMSET"
        } else if stem == "memmove" {
            "G_MEMMOVE"
        } else {
            "G_MEMCPY"
        };
        let length = self.operand(length)?;
        let least = if self.has_lanes() { 1 } else { self.pointer_bits() };
        let length = self.resize(length, self.ty(length).bits().max(least), false, Flags::empty());
        let operands = [self.operand(to)?, self.single(source)?, length].map(read);
        let is_tail = call.has_word("tail") || call.has_word("musttail");
        self.emit(opcode, &[], operands.into_iter().chain([Operand::Imm(is_tail.into())])).memory = memory;
        Ok(())
    }

    fn copy_list(&mut self, call: &Operation, to: &Value, from: &Value) -> Result<()> {
        let (bytes, alignment) = (self.list_bytes()?, u64::from(self.pointer_bits() / 8));
        let describe = |pointer, flags| MemOperand { alignment, ..self.describe(call, pointer, flags, Some(bytes)) };
        let memory = vec![describe(to, MemFlags::STORE), describe(from, MemFlags::LOAD)];
        let operands =
            [self.operand(to)?, self.operand(from)?, self.constant(scalar(self.pointer_bits()), bytes.into())];
        self.emit("G_MEMCPY_INLINE", &[], operands.map(read)).memory = memory;
        Ok(())
    }

    /// A call of the maths library that sets no `errno`, as the intrinsic of the same meaning, if the output does not
    /// make that call.
    pub fn library(&mut self, call: &Operation, name: &Name, arguments: &[Value]) -> Result<Option<Vec<VReg>>> {
        if !self.writes_nothing(call) || self.has_lanes() {
            return Ok(None);
        } else if let mentions @ 1.. = self.hints.mentions(self.function.block(self.block), name) {
            let operations =
                self.definition.blocks.get(self.block.0 as usize).into_iter().flat_map(|it| &it.operations);
            let calls = operations.filter(|other| other.callee() == Some(name)).count();
            self.doubt((mentions < calls).then_some("some calls that have no effect may be dropped or made inline"));
            return Ok(None);
        }
        let is_function = self.module.globals.get(name).is_some_and(|it| it.kind == GlobalKind::Function);
        let (ty, is_declared) =
            (self.signature(call)?.result.ty, is_function && self.module.definition(name).is_none());
        let plain = match ty.shape {
            Shape::Float(format) if format.width() == 32 => name.strip_suffix('f'),
            Shape::Float(format) if format.width() == 64 => {
                name.strip_suffix('l').filter(|_| name != "ceil").or(Some(name))
            }
            Shape::Float(format) if format.width() == 128 => name.strip_suffix('l'),
            _ => None,
        };
        let renamed = LIBRARY.iter().find(|found| Some(found.0) == plain).map(|found| found.1);
        let stem = renamed.or(plain.filter(|plain| is_among(C_FUNCTIONS, plain)));
        let is_barred = ["nobuiltin", "strictfp"].iter().any(|it| self.has_attribute(call, it))
            || ["no-builtins", &format!("no-builtin-{name}")].iter().any(|it| self.target.attribute(it).is_some());
        let count = |stem: &str| if is_among("copysign min* max* atan2 pow ldexp", stem) { 2 } else { 1 };
        let signature = self.signature(call)?;
        let is_usual = signature.named.is_none() && signature.convention() == "ccc";
        let fits = |stem: &&str| match arguments {
            [value, exponent] if *stem == "ldexp" => value.ty == ty && matches!(exponent.ty.shape, Shape::Integer(32)),
            _ => arguments.len() == count(stem) && arguments.iter().all(|it| it.ty == ty),
        };
        let named = stem.filter(fits).filter(|_| is_declared && !is_barred);
        let is_hard = self.target.triple.ends_with("hf") || self.target.triple.contains("v7k");
        let has_hard_floats = is_hard && signature.convention() == "arm_aapcs_vfpcc";
        self.doubt(
            named
                .filter(|_| has_hard_floats)
                .map(|_| "a selector may take a function with hard floats for the library's"),
        );
        match named.filter(|_| is_usual) {
            Some(stem) => self.by_table(call, stem, arguments).map(Some),
            None => {
                self.doubt((!self.pointers.is_used(call)).then_some("a call that has no effect may be dropped"));
                Ok(None)
            }
        }
    }

    /// Whether a call is said to write no memory.
    fn writes_nothing(&self, call: &Operation) -> bool {
        let effects = call.callee().and_then(|name| self.module.globals.get(name)?.attributes.get("memory"));
        let own = call.call.as_ref().and_then(|it| it.attributes.get("memory"));
        // The old words count only where nothing uses the new one.
        own.into_iter().chain(effects).any(|effects| !effects.contains("write"))
            || own.or(effects).is_none() && ["readnone", "readonly"].iter().any(|name| self.has_attribute(call, name))
    }
}
