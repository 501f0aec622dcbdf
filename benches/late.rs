//! What the steps of register allocation and layout cost, against llc's whole compile of the same function:
//! `cargo bench --bench late -- [MODULE.ll FUNCTION]`. It also measures how that grows with the size of a function.

#[allow(dead_code, reason = "this benchmark makes its pairs without GlobalISel")]
mod common;

use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use common::{llc, measure, mirtv};

const PASSES: [&str; 8] = [
    "phi-node-elimination",
    "register-coalescer",
    "greedy",
    "virtregrewriter",
    "prologepilog",
    "branch-folder",
    "tailduplication",
    "block-placement",
];

/// More values than there are registers that a call keeps.
const LIVE_VALUES: usize = 14;

/// A loop with a call and a branch, which changes one of the values that are live throughout.
const LOOP: &str = "br label %h#\nh#:\n%i# = phi i64 [0, %PREVIOUS], [%n#, %e#]\n%a# = phi i64 [OLD, %PREVIOUS], [%v#, %e#]\n\
    %g# = getelementptr i64, ptr %p, i64 %i#\n%l# = load i64, ptr %g#\n%c# = icmp ult i64 %l#, %a#\n\
    br i1 %c#, label %t#, label %e#\nt#:\n%r# = call i64 @g(i64 %l#, i64 OTHER)\nstore i64 %r#, ptr %g#\nbr label %e#\n\
    e#:\n%m# = phi i64 [%l#, %h#], [%r#, %t#]\n%v# = xor i64 %a#, %m#\n%n# = add i64 %i#, 1\n%d# = icmp ult i64 %n#, %v#\n\
    br i1 %d#, label %h#, label %x#\nx#:\n";

fn module(loops: usize) -> String {
    let mut values: Vec<_> = (0..LIVE_VALUES).map(|index| format!("%s{index}")).collect();
    let loads = values.iter().map(|value| format!("{value} = load volatile i64, ptr %p\n"));
    let mut body: String = loads.collect();
    for index in 1..=loops {
        let text = LOOP.replace("OLD", &values[index % LIVE_VALUES]).replace("OTHER", &values[index * 5 % LIVE_VALUES]);
        body += &text.replace("PREVIOUS", &format!("x{}", index - 1)).replace('#', &index.to_string());
        values[index % LIVE_VALUES] = format!("%v{index}");
    }
    body.extend(values.iter().map(|value| format!("store volatile i64 {value}, ptr %p\n")));
    format!("declare i64 @g(i64, i64)\ndefine void @f(ptr %p) {{\nx0:\n{body}ret void\n}}\n")
}

fn least_seconds(command: &mut Command) -> Result<f64> {
    (0..3).try_fold(f64::MAX, |least, _| Ok(least.min(measure(command)?.cpu_seconds)))
}

/// The CPU seconds of llc's compile, and of proving each of [`PASSES`].
fn costs(module: &Path, folder: &Path) -> Result<(f64, Vec<f64>)> {
    let prove = |pass: &&str| {
        let pair = ["before", "after"].map(|side| folder.join(format!("{side}.mir")));
        for (side, path) in ["before", "after"].iter().zip(&pair) {
            let stop = format!("-stop-{side}={pass}");
            ensure!(measure(llc().args(["-O2", &stop, "-o"]).arg(path).arg(module))?.succeeded, "llc fails");
        }
        let mut verify = mirtv(&pair, &["--no-cache", "--jobs=1", "--timeout=100"]);
        ensure!(measure(&mut verify)?.succeeded, "{pass} is not proved");
        least_seconds(&mut verify)
    };
    let compile = least_seconds(llc().args(["-O2", "-o", "/dev/null"]).arg(module))?;
    Ok((compile, PASSES.iter().map(prove).collect::<Result<_>>()?))
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("f.ll");
    if let [module, function] = &std::env::args().skip(1).filter(|word| word != "--bench").collect::<Vec<_>>()[..] {
        let mut extract = Command::new("llvm-extract-22");
        ensure!(
            measure(extract.args(["-S", "--func", function, module, "-o"]).arg(&source))?.succeeded,
            "no {function}"
        );
        let (compile, steps) = costs(&source, folder.path())?;
        for (pass, seconds) in PASSES.iter().zip(steps) {
            println!("{pass:22} {seconds:.3} s, {:.1} times llc's {compile:.3} s", seconds / compile);
        }
    }
    let sized = |loops| {
        std::fs::write(&source, module(loops))?;
        Ok::<_, anyhow::Error>(costs(&source, folder.path())?.1)
    };
    for ((pass, small), large) in PASSES.iter().zip(sized(100)?).zip(sized(1000)?) {
        println!("{pass:22} {small:.3} s for 100 loops, {large:.3} s for 1,000 ({:.1} times)", large / small);
    }
    Ok(())
}
