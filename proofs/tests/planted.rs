//! Plants classic faults in what the real rules build, and checks that each is refuted.

use std::io::Write;
use std::process::{Command, Stdio};

use mirtv_ir::{File, Flags, Instruction, Operand, Predicate};
use mirtv_passes::{Pass, Target};
use mirtv_proofs::{Obligation, Validator, tampered_obligations};
use mirtv_verifier::{Options, Verdict};

enum Fault {
    Opcode(&'static str, &'static str),
    Flag(&'static str, Flags),
    Predicate(Predicate, Predicate),
    /// Each constant that is the first becomes the second.
    Constant(u32, u32),
    /// In instructions whose opcodes begin so, the immediate before the predicate has its low bit flipped.
    Immediate(&'static str),
    /// The last two operands of each such instruction change places.
    Swap(&'static str),
    /// The first input of each such instruction becomes its second.
    Reuse(&'static str),
    /// Each such instruction loses the carry that comes in.
    NoCarry(&'static str, &'static str),
}

/// A rule, what is wrong with it, and how that is planted.
const FAULTS: &[(&str, &str, Fault)] = &[
    ("narrow-add", "a lost carry", Fault::NoCarry("G_UADDE", "G_UADDO")),
    ("widen-signed", "the wrong extension", Fault::Opcode("G_SEXT", "G_ZEXT")),
    ("widen-unsigned", "unspecified bits in a quotient", Fault::Opcode("G_ZEXT", "G_ANYEXT")),
    ("widen-wrapping", "a kept nsw", Fault::Flag("G_ADD", Flags::NSW)),
    ("lower-sign-extension-in-register", "a shift by the full width", Fault::Constant(31, 32)),
    ("narrow-extension", "the sign taken from the wrong bit", Fault::Constant(31, 30)),
    ("narrow-sign-extension-in-register", "the sign taken from the wrong part", Fault::Swap("G_MERGE_VALUES")),
    ("narrow-compare", "a signed test of the low part", Fault::Predicate(Predicate::Ult, Predicate::Slt)),
    ("narrow-multiply", "the low product in place of the high", Fault::Opcode("G_UMULH", "G_MUL")),
    ("lower-remainder", "a difference the wrong way round", Fault::Swap("G_SUB")),
    ("narrow-shift", "a logical shift for an arithmetic one", Fault::Opcode("G_ASHR", "G_LSHR")),
    ("narrow-load", "the second part read from the wrong offset", Fault::Constant(8, 4)),
    ("narrow-select", "one arm for both", Fault::Swap("G_SELECT")),
    ("aarch64-assign-banks", "the arms of a select exchanged", Fault::Swap("G_SELECT")),
    ("select-sum", "a difference the wrong way round", Fault::Swap("SUBXrr")),
    ("select-extension", "zeros in place of the sign", Fault::Opcode("SBFMXri", "UBFMXri")),
    ("select-constant-shift", "an amount that is off by one", Fault::Immediate("UBFMWri")),
    ("select-load", "an index extended the wrong way", Fault::Immediate("LDRHHroW")),
    ("select-store", "a store that is too wide", Fault::Opcode("STRBBui", "STRHHui")),
    ("select-register-branch", "a test the wrong way round", Fault::Opcode("TBNZW", "TBZW")),
    ("select-carry", "a borrow for a carry", Fault::Opcode("ADCSXr", "SBCSXr")),
    ("select-to-float", "an unsigned integer taken as signed", Fault::Opcode("UCVTFUWSri", "SCVTFUWSri")),
    ("select-acquire", "a load that orders too little", Fault::Opcode("LDARW", "LDAPRW")),
    ("arm-structure-lane", "a lane that is off by one", Fault::Immediate("VST2LN")),
    ("arm-shift-by-one", "the wrong kind of shift", Fault::Immediate("MOVsi")),
    ("arm-move-halves", "a wrong bit in the top half", Fault::Immediate("MOVTi16")),
    ("arm-bit-select", "a mask the wrong way round", Fault::Opcode("VBITd", "VBIFd")),
    ("amdgpu-pack-halves", "poison spread to the other lane", Fault::Opcode("G_FREEZE", "COPY")),
    ("amdgpu-split-halves", "one operand used twice", Fault::Reuse("G_AND")),
    ("amdgpu-waterfall", "lanes that only resemble the first", Fault::Predicate(Predicate::Eq, Predicate::Ule)),
    ("amdgpu-extend-lane-mask", "true and false exchanged", Fault::Swap("G_SELECT")),
];

fn plant(fault: &Fault, instruction: &mut Instruction) {
    let (opcode, defs, last) =
        (instruction.opcode.clone(), instruction.defs, instruction.operands.len().saturating_sub(1));
    match *fault {
        Fault::Opcode(from, to) if opcode == from => instruction.opcode = to.into(),
        Fault::Flag(on, flag) if opcode == on => instruction.flags |= flag,
        Fault::Swap(on) if opcode == on => instruction.operands.swap(last - 1, last),
        Fault::Reuse(on) if opcode == on => instruction.operands[defs] = instruction.operands[defs + 1].clone(),
        Fault::Immediate(on) if opcode.starts_with(on) => {
            let immediates = instruction.operands.iter_mut().filter_map(|operand| match operand {
                Operand::Imm(value) => Some(value),
                _ => None,
            });
            immediates.rev().skip(1).take(1).for_each(|value| *value ^= 1);
        }
        Fault::NoCarry(from, to) if opcode == from => {
            instruction.opcode = to.into();
            instruction.operands.pop();
        }
        _ => {}
    }
    for operand in &mut instruction.operands {
        match (fault, operand) {
            (Fault::Predicate(from, to), Operand::Predicate(own)) if own == from => *own = *to,
            (&Fault::Constant(from, to), Operand::Int { value, .. }) if *value == from.into() => *value = to.into(),
            _ => {}
        }
    }
}

fn tamper(rule: &str, instructions: &mut [Instruction]) {
    for (_, _, fault) in FAULTS.iter().filter(|fault| fault.0 == rule) {
        instructions.iter_mut().for_each(|instruction| plant(fault, instruction));
    }
}

fn cvc5_says(script: &str) -> String {
    let mut solver =
        Command::new("cvc5").arg("--lang=smt2").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    solver.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    String::from_utf8(solver.wait_with_output().unwrap().stdout).unwrap()
}

#[test]
fn each_planted_fault_is_refuted() {
    let obligations =
        tampered_obligations(|rule| FAULTS.iter().any(|fault| fault.0 == rule), Some(&|rule, code| tamper(rule, code)));
    let mut validators = std::collections::HashMap::new();
    let mut missed = Vec::new();
    for (rule, what, _) in FAULTS {
        let is_refuted = |Obligation { target, module, step, .. }: &&Obligation| {
            let validator =
                validators.entry(target.clone()).or_insert_with(|| Validator::new(target, Options::default()));
            matches!(validator.check(module, step).verdict, Verdict::Refuted(found) if found.difference.is_some())
        };
        match obligations.iter().filter(|obligation| obligation.step.rule == *rule).find(is_refuted) {
            Some(wrong) if ["narrow-add", "widen-signed", "widen-wrapping"].contains(rule) => {
                let script = validators[&wrong.target].certificate(&wrong.module, &wrong.step).unwrap();
                assert_eq!(cvc5_says(&script), "sat\n", "the certificate hides {what} in {rule}");
            }
            Some(_) => {}
            None => missed.push(format!("{what} in {rule}")),
        }
    }
    assert!(missed.is_empty(), "not refuted: {missed:#?}");
}

#[test]
fn a_wrong_step_stops_a_compilation_and_names_its_rule() {
    let text = "---\nname: f\nbody: |\n  bb.0:\n    %0:_(s128) = COPY $q0\n    %1:_(s128) = G_ADD %0, %0\n    \
                    $q0 = COPY %1\n    RET_ReallyLR implicit $q0\n...\n";
    let (file, target) = (File::parse(text).unwrap(), Target::new("aarch64", None, None).unwrap());
    let validator = Validator::new(&target, Options::default()).tampering(&|rule, code| tamper(rule, code));
    let compiled =
        validator.compile(&[Pass::Legalize], &file.module, &file.functions[0].parse(&file.module).unwrap(), |_, _| {});
    assert!(matches!(compiled.verdict, Verdict::Refuted(_)) && compiled.function.failed_isel);
    assert_eq!(compiled.culprit.map(|step| (step.rule, step.line)), Some(("narrow-add", 6)));
}
