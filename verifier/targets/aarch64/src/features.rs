//! Which instructions are optional, and which processors have them.

use mirtv_ir::{Instruction, Reg, VReg};
use mirtv_machine::{Breach, Program, Weight, register_operands};

/// Each feature by LLVM's name, the version 8.N that makes it mandatory if one does, and how its opcodes begin.
const OPTIONAL: [(&str, Option<u32>, &str); 16] = [
    ("lse", Some(1), "CAS SWP LDADD LDCLR LDEOR LDSET LDSMAX LDSMIN LDUMAX LDUMIN"),
    ("rdm", Some(1), "SQRDMLAH SQRDMLSH"),
    ("crc", Some(1), "CRC32"),
    ("rcpc", Some(3), "LDAPR"),
    ("complxnum", Some(3), "FCMLA FCADD"),
    ("pauth", Some(3), "RETAA RETAB"),
    ("jsconv", Some(3), "FJCVTZS"),
    ("rcpc-immo", Some(4), "LDAPUR STLUR"),
    ("dotprod", Some(4), "SDOT UDOT"),
    ("fptoint", Some(5), "FRINT32 FRINT64"),
    ("i8mm", Some(6), "SMMLA UMMLA USMMLA USDOT SUDOT"),
    ("mops", Some(8), "MOPS"),
    ("cssc", Some(9), "SMAXW SMAXX SMINW SMINX UMAXW UMAXX UMINW UMINX ABSW ABSX CNTW CNTX CTZW CTZX"),
    ("rcpc3", None, "LDIAPP STILP"),
    ("fp16fml", None, "FMLAL FMLSL"),
    ("fullfp16", None, "FADDH FSUBH FMULH FNMULH FDIVH FSQRTH FMADDH FMSUBH FNMADDH FNMSUBH FCMPH FCMPEH FCSELH"),
];

/// Features that bring others with them.
const IMPLIED: [(&str, &str); 5] = [
    ("rcpc", "rcpc-immo rcpc3"),
    ("rcpc-immo", "rcpc3"),
    ("lse", "lse128"),
    ("fullfp16", "fp16fml sve sve2 sme sme2"),
    ("complxnum", "sve sve2"),
];

/// The version 8.N of some processors, and the features that they have beyond it. `*` ends a prefix.
const PROCESSORS: [(&str, u32, &str); 9] = [
    ("generic cyclone apple-a7 apple-a8 apple-a9", 0, ""),
    ("cortex-a34 cortex-a35 cortex-a53 cortex-a57 cortex-a72 cortex-a73", 0, "crc"),
    ("apple-a11", 2, "fullfp16"),
    (
        "cortex-a55 cortex-a65* cortex-a75 cortex-a76* cortex-a77 cortex-a78* cortex-x1 cortex-x1c neoverse-n1 neoverse-e1",
        2,
        "rcpc dotprod fullfp16",
    ),
    ("apple-a12 apple-s4 apple-s5", 3, "fullfp16"),
    ("apple-a13", 4, "fullfp16 fp16fml"),
    ("apple-a14 apple-m1", 4, "fptoint fullfp16 fp16fml"),
    ("neoverse-v1 neoverse-512tvb", 4, "i8mm fullfp16 fp16fml"),
    (
        "apple-a15 apple-a16 apple-a17 apple-a18 apple-m2 apple-m3 apple-m4 neoverse-n2 neoverse-n3 neoverse-v2 \
        neoverse-v3 cortex-a510 cortex-a520 cortex-a710 cortex-a715 cortex-a720 cortex-x2 cortex-x3 cortex-x4",
        6,
        "fullfp16 fp16fml",
    ),
];

/// The N of the version 8.N that a feature such as `v8.2a` or `v9.1a` includes.
fn version(feature: &str) -> Option<u32> {
    let number = feature.strip_prefix('v')?.strip_suffix(['a', 'r'])?;
    let (major, minor) = number.split_once('.').unwrap_or((number, if feature == "v8r" { "4" } else { "0" }));
    Some(minor.parse::<u32>().ok()? + if major == "9" { 5 } else { 0 })
}

/// `None` if the function has the feature, and else how sure it is that it does not.
pub(super) fn lack(program: &Program, feature: &str, since: Option<u32>) -> Option<Weight> {
    let cpu = if program.cpu.is_empty() { "generic" } else { &program.cpu };
    let is_cpu = |name: &str| mirtv_ir::fits(name, cpu);
    let processor = PROCESSORS.iter().find(|(names, ..)| names.split_whitespace().any(is_cpu));
    let asked: Vec<_> = program.features_after("").collect();
    let newest = asked.iter().filter_map(|name| version(name)).chain(processor.map(|row| row.1)).max();
    let bringers = IMPLIED.iter().filter(|row| row.0 == feature).flat_map(|row| row.1.split_whitespace());
    let has = bringers.chain([feature, "all"]).any(|name| asked.contains(&name))
        || program.feature(feature).is_none()
            && (since.is_some_and(|since| newest >= Some(since))
                || processor.is_some_and(|row| row.2.split(' ').any(|name| name == feature)));
    let is_sure = !program.cpu.is_empty() && processor.is_some_and(|row| row.1 == 0) && newest == Some(0);
    (!has).then_some(if is_sure { Weight::Fault } else { Weight::Unmodelled })
}

/// One breach for each feature that the function uses without having it, if it states a processor or any feature.
pub(super) fn breaches(program: &Program) -> Vec<Breach> {
    if program.cpu.is_empty() && program.features.is_empty() {
        return Vec::new();
    }
    let mut opcodes: Vec<&Instruction> =
        program.function.instructions().filter(|it| !it.opcode.starts_with("G_")).collect();
    opcodes.sort_by_key(|instruction| &instruction.opcode);
    opcodes.dedup_by_key(|instruction| &instruction.opcode);
    let breach = |&(feature, since, stems): &(&str, Option<u32>, &str)| {
        let has_stem = |stem: &str| {
            let first = opcodes.partition_point(|instruction| instruction.opcode.as_str() < stem);
            opcodes.get(first).filter(|instruction| instruction.opcode.starts_with(stem))
        };
        let user = stems.split(' ').find_map(has_stem)?;
        let weight = lack(program, feature, since)?;
        Some(Breach {
            weight,
            ..Breach::fault(user, "an instruction that the processor is not known to have").about(feature)
        })
    };
    OPTIONAL.iter().filter_map(breach).chain(switched_off(program)).collect()
}

/// Every processor has floating point and NEON, but a function may be built to do without them, as in a kernel.
fn switched_off(program: &Program) -> Option<Breach> {
    let lacks_floats = program.feature("fp-armv8") == Some(false);
    let class = |register: VReg| program.function.vreg(register).class.as_deref();
    let names_float = |found: &Instruction| {
        register_operands(found).any(|operand| match &operand.reg {
            Reg::Physical(name) => program.model.isa.holds_floats(name),
            Reg::Virtual(register) => class(*register).is_some_and(|class| program.model.isa.holds_floats(class)),
            Reg::None => false,
        })
    };
    let has_lanes = |found: &Instruction| {
        let opcode = found.opcode.as_str();
        opcode.split('v').skip(1).any(|rest| rest.starts_with(|first: char| first.is_ascii_digit() || first == 'i'))
            || opcode.starts_with("DUP")
            || opcode == "MOVID"
    };
    let is_absent = |found: &&Instruction| if lacks_floats { names_float(found) } else { has_lanes(found) };
    let mut code = (lacks_floats || program.feature("neon") == Some(false)).then(|| program.function.instructions())?;
    let user =
        code.find(|found| !found.opcode.starts_with("G_") && !found.opcode.starts_with("IR_") && is_absent(found))?;
    Some(Breach::doubt(user, "an instruction needs a unit that the function is built without").about(""))
}
