//! Each target links, and runs an input as it would replay a crash.

use std::process::Command;

#[test]
fn each_target_runs_a_file() {
    let programs = [
        env!("CARGO_BIN_EXE_aarch64"),
        env!("CARGO_BIN_EXE_amdgpu"),
        env!("CARGO_BIN_EXE_arm"),
        env!("CARGO_BIN_EXE_parser"),
        env!("CARGO_BIN_EXE_simplifier"),
        env!("CARGO_BIN_EXE_soundness"),
    ];
    for program in programs {
        let output = Command::new(program).arg("fuzz_targets/parser.rs").output().unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success() && log.contains("Executed fuzz_targets/parser.rs"), "{program}: {log}");
    }
}
