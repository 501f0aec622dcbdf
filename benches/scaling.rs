//! How time and memory grow with the size of a function: `cargo bench --bench scaling`. It needs GNU `time`.

mod common;

use std::process::Command;

use anyhow::{Result, ensure};
use common::{PASSES, make_pair, measure, mirtv};

/// Each is about six instructions that make `%v#` from `PREVIOUS`.
const SHAPES: [(&str, &str); 3] = [
    (
        "straight-line",
        "%t# = trunc i64 PREVIOUS to i16\n%u# = add i16 %t#, SMALL\n%w# = lshr i16 %u#, 3\n%x# = zext i16 %w# to i64\n\
         %y# = xor i64 %x#, PREVIOUS\n%v# = add nsw i64 %y#, %b\n",
    ),
    (
        "branching",
        "%t# = trunc i64 PREVIOUS to i8\n%c# = icmp slt i8 %t#, SMALL\nbr i1 %c#, label %l#, label %r#\n\
         l#:\n%y# = udiv i64 %b, PREVIOUS\nbr label %j#\nr#:\n%z# = xor i64 PREVIOUS, %b\nbr label %j#\n\
         j#:\n%v# = phi i64 [%y#, %l#], [%z#, %r#]\n",
    ),
    (
        "store-heavy",
        "%g# = getelementptr inbounds i128, ptr %p, i64 #\n%q# = getelementptr inbounds i8, ptr %p, i64 PREVIOUS\n\
         %l# = load i64, ptr %q#\n%x# = sext i64 %l# to i96\nstore i96 %x#, ptr %g#, align 4\n%v# = add i64 %l#, %b\n",
    ),
];

fn module(shape: &str, instructions: usize) -> String {
    let count = instructions / 6;
    let step = |index: usize| {
        let text =
            shape.replace("PREVIOUS", &format!("%v{}", index - 1)).replace("SMALL", &(index % 97 + 1).to_string());
        text.replace('#', &index.to_string())
    };
    format!(
        "define i64 @f(i64 %v0, i64 %b, ptr %p) {{\n{}ret i64 %v{count}\n}}\n",
        (1..=count).map(step).collect::<String>()
    )
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (source, usage) = (folder.path().join("f.ll"), folder.path().join("usage"));
    for ((name, shape), pass) in SHAPES.into_iter().flat_map(|shape| PASSES.map(|pass| (shape, pass))) {
        let mut costs = Vec::new();
        for instructions in [2_000, 20_000] {
            std::fs::write(&source, module(shape, instructions))?;
            let verify = mirtv(&make_pair(&source, "-O0", pass, folder.path())?, &["--no-cache", "--timeout=100"]);
            let mut timed = Command::new("time");
            timed.args(["--format=%M", "--output"]).arg(&usage).arg(verify.get_program()).args(verify.get_args());
            let runs: Vec<_> = (0..3).map(|_| measure(&mut timed)).collect::<Result<_>>()?;
            ensure!(runs[0].records()?.iter().all(|record| record["verdict"] == "proved"), "{name} is not proved");
            let megabytes = std::fs::read_to_string(&usage)?.trim().parse::<f64>()? / 1024.0;
            costs.push((runs.iter().map(|run| run.cpu_seconds).fold(f64::MAX, f64::min), megabytes));
        }
        let ((time, memory), (large_time, large_memory)) = (costs[0], costs[1]);
        println!(
            "{name:14} {pass:19} {time:.3} s to {large_time:.3} s ({:.1} times), {memory:.0} MB to {large_memory:.0} MB ({:.1} times)",
            large_time / time,
            large_memory / memory
        );
    }
    Ok(())
}
