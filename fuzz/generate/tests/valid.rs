//! Generated functions are valid as llc sees them, and between them have every generic opcode.

use std::collections::BTreeSet;
use std::process::Command;

use arbitrary::Unstructured;
use mirtv_fuzz::{Allocated, Function, Language, Profile, Target, allocated_mir, llvm_ir, mir, mutate};
use mirtv_ir::File;

/// Modelled opcodes that no valid function for these targets has.
const NEVER_VALID: &[&str] = &[
    // LLVM 23's names.
    "G_CTLZ_ZERO_POISON",
    "G_CTTZ_ZERO_POISON",
    // llc wants a scalable vector.
    "G_SPLAT_VECTOR",
];

fn functions(profile: &Profile, count: u64) -> Vec<Function> {
    (0..count).map(|seed| Function::from_seed(profile, seed)).collect()
}

/// Large functions, both defined and not.
fn mixture(target: Target, language: Language) -> Vec<Function> {
    let mut profile = Profile::runnable(target);
    profile.language = language;
    let defined = functions(&profile, 100);
    profile.defined = false;
    [defined, functions(&profile, 400)].concat()
}

fn assert_accepted(program: &str, flags: &[&str], name: &str, text: &str) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, text).unwrap();
    let output = Command::new(program).args(flags).arg(path).args(["-o", "/dev/null"]).output();
    let output = output.expect("`scripts/test` installs LLVM");
    let complaint = String::from_utf8_lossy(&output.stderr);
    let complaint = complaint.find("*** Bad").map_or(&*complaint, |start| &complaint[start..]);
    assert!(output.status.success(), "{}\n{complaint:.1500}", text.lines().take(2).collect::<String>());
}

#[test]
fn machine_ir_is_read_by_mirtv_and_passes_llcs_verifier() {
    for &target in Target::ALL {
        let text = mir(&mixture(target, Language::Mir)).unwrap();
        assert_accepted("llc-22", &["-run-pass=none", "-verify-machineinstrs"], "functions.mir", &text);
        let file = File::parse(&text).unwrap();
        assert_eq!(file.functions.len(), 500);
        for function in &file.functions {
            function.parse(&file.module).unwrap_or_else(|error| panic!("{error}\n{}", function.text));
        }
    }
}

#[test]
fn llvm_ir_passes_llvms_verifier() {
    for &target in Target::ALL {
        assert_accepted("llvm-as-22", &[], "functions.ll", &llvm_ir(&mixture(target, Language::LlvmIr)).unwrap());
    }
}

#[test]
fn tiny_functions_reach_every_modelled_generic_opcode() {
    let reached: BTreeSet<_> =
        functions(&Profile::tiny(Target::AArch64), 20_000).iter().flat_map(Function::opcodes).collect();
    // ARM has no generic opcodes of its own, so its list has just those that all targets share.
    let modelled = mirtv_verifier::modelled_opcodes();
    let generic = modelled.iter().filter(|opcode| opcode.architecture == "arm" && opcode.name.starts_with("G_"));
    let missed: Vec<_> = generic.map(|opcode| &*opcode.name).filter(|name| !reached.contains(name)).collect();
    assert_eq!(missed, NEVER_VALID);
}

#[test]
fn short_and_monotonous_inputs_make_valid_functions() {
    let mut profile = Profile::tiny(Target::AArch64);
    (profile.statements, profile.depth) = (20, 3);
    let inputs = (0..=255).flat_map(|byte| [0, 3, 4096].map(|length| vec![byte; length]));
    let all: Vec<_> = inputs.map(|bytes| Function::generate(&profile, &mut Unstructured::new(&bytes))).collect();
    assert_accepted("llc-22", &["-run-pass=none", "-verify-machineinstrs"], "functions.mir", &mir(&all).unwrap());
}

#[test]
fn a_profile_leaves_out_what_it_is_told_to() {
    let mut profile = Profile::runnable(Target::AArch64);
    (profile.vectors, profile.floats, profile.calls, profile.depth) = (false, false, false, 0);
    let all = functions(&profile, 300);
    let types: BTreeSet<_> = all.iter().flat_map(Function::types).map(|ty| ty.to_string()).collect();
    assert!(types.contains("i128") && types.iter().all(|ty| ty.starts_with('i') || ty == "ptr"), "{types:?}");
    let text = llvm_ir(&all).unwrap();
    assert!(!text.contains("\nb1:") && !text.contains("call i64 @mix_longs"));
}

#[test]
fn a_printer_refuses_what_its_language_cannot_say() {
    assert_eq!(mir(&functions(&Profile::runnable(Target::Arm), 50)), None);
    assert_eq!(llvm_ir(&functions(&Profile::tiny(Target::Arm), 50)), None);
}

#[test]
fn mutants_differ_and_pass_llcs_verifier() {
    for &target in Target::ALL {
        let text = mir(&functions(&Profile::tiny(target), 300)).unwrap();
        let (file, mut rng, mut changes) = (File::parse(&text).unwrap(), fastrand::Rng::with_seed(0), 0);
        let mut all: Vec<_> = file.functions.iter().map(|found| found.parse(&file.module).unwrap()).collect();
        for function in &mut all {
            let bytes: Vec<_> = (0..1000).map(|_| rng.u8(..)).collect();
            let mut bytes = Unstructured::new(&bytes);
            for _ in 0..8 {
                let old = function.clone();
                let is_changed = mutate(function, &mut bytes);
                assert!(!is_changed || *function != old);
                changes += usize::from(is_changed);
            }
        }
        assert!(changes > 2000, "{changes}");
        let text = mirtv_ir::print(&file, &all);
        assert_accepted("llc-22", &["-run-pass=none", "-verify-machineinstrs"], "mutants.mir", &text);
    }
}

#[test]
fn llc_expands_allocated_functions() {
    for target in [Target::Arm, Target::Thumb2] {
        let all: Vec<_> = (0..1000).map(|seed| Allocated::from_seed(target, seed).unwrap()).collect();
        let text = allocated_mir(&all).unwrap();
        // Reading a file verifies it.
        assert_accepted("llc-22", &["-run-pass=arm-pseudo"], "pseudos.mir", &text);
    }
    assert!(Allocated::from_seed(Target::AArch64, 0).is_none());
}
