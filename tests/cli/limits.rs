//! Limits on memory and on work hold, and so does Ctrl-C.

use std::fmt::Write;
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::sandbox::*;

/// Loops within each other, around one instruction.
fn nest(depth: usize, opcode: &str) -> String {
    let mut text = module("aarch64") + "---\nname: nest\nbody: |\n  bb.0:\n";
    text += "    %p:_(p0) = COPY $x0\n    %end:_(s64) = COPY $x1\n    %one:_(s64) = G_CONSTANT i64 1\n";
    for level in 1..=depth {
        let (above, latch) = (level - 1, 2 * depth + 1 - level);
        let phi = format!("G_PHI %one(s64), %bb.{above}, %next{level}(s64), %bb.{latch}");
        writeln!(text, "  bb.{level}:\n    %i{level}:_(s64) = {phi}").unwrap();
    }
    writeln!(text, "    %d:_(s64) = {opcode} %i{depth}, %i{depth}\n    G_STORE %d(s64), %p(p0) :: (store (s64))")
        .unwrap();
    for level in (1..=depth).rev() {
        writeln!(text, "  bb.{}:\n    %next{level}:_(s64) = G_ADD %i{level}, %one", 2 * depth + 1 - level).unwrap();
        writeln!(text, "    %c{level}:_(s1) = G_ICMP intpred(ult), %next{level}(s64), %end").unwrap();
        writeln!(text, "    G_BRCOND %c{level}(s1), %bb.{level}").unwrap();
    }
    text + &format!("  bb.{}:\n    RET_ReallyLR\n...\n", 2 * depth + 1)
}

#[test]
fn deep_loops_come_to_an_end_within_a_gigabyte() {
    for (depth, verdicts) in [(70, &["refuted", "unknown"][..]), (10_000, &["unknown"])] {
        let sandbox = Sandbox::new(nest(depth, "G_ADD"), nest(depth, "G_SUB"));
        let run = sandbox.shell("ulimit -v 1000000 -t 120; $0 verify before.mir after.mir --budget=500 2>&1");
        assert!(verdicts.iter().any(|verdict| run.stdout.starts_with(verdict)), "{run:?}");
    }
}

#[test]
fn several_threads_fit_in_a_gigabyte_and_so_do_deep_terms() {
    let square = |index| format!("%{}:_(s32) = G_MUL %{index}, %{index}\n    ", index + 1);
    let chain: String = ["%3:_(s32) = G_ADD %0, %1\n    ".into()].into_iter().chain((3..30_000).map(square)).collect();
    let [before, after] = ["G_ADD", "G_SUB"].map(|opcode| format!("{chain}%2:_(s32) = {opcode} %30000, %1"));
    let sandbox = Sandbox::new(file(&[&before, ADD, ADD]), file(&[&after, COMMUTED, COMMUTED]));
    let run = sandbox.shell("ulimit -v 1000000; $0 verify before.mir after.mir --jobs=3 --budget=10000 --format=json");
    assert_eq!(run.column("verdict"), ["refuted", "proved", "proved"], "{}", run.stderr);
}

#[test]
fn ctrl_c_ends_a_run_that_is_in_z3() {
    // Equal, and far beyond a solver that works on bits.
    let function = |steps: &str| {
        let start = "%3:_(s64) = COPY $d0\n    %4:_(s64) = G_FSQRT %3\n    %5:_(s64) = G_FDIV %3, %4";
        file(&[&format!("{start}\n    {steps}\n    %2:_(s32) = G_ZEXT %8(s1)")])
    };
    let before = function(
        "%6:_(s64) = G_FMUL %5, %5\n    %7:_(s64) = G_FADD %3, %3\n    %8:_(s1) = G_FCMP floatpred(ogt), %6(s64), %7",
    );
    let sandbox = Sandbox::new(before, function("%8:_(s1) = G_CONSTANT i1 0"));
    let mut child = sandbox.verify(&["--timeout=3000"]).stdout(Stdio::piped()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert!(child.try_wait().unwrap().is_none(), "the query is not hard enough");
    kill(Pid::from_raw(child.id() as i32), Signal::SIGINT).unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert!(run.status == 130 && run.stdout.starts_with("interrupted after 0 functions"), "{run:?}");
}
