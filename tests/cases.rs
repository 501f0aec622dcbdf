//! Checks the verdicts that the files in `tests/cases` expect. Each file is a test: `cargo test --test cases -- loops`.
//!
//! A function `NAME` is an input, and each function `NAME.SUFFIX` is an output for it. Just before or inside each
//! output stands one comment, `# expect: VERDICT [KIND][: text that the reason contains]`:
//!
//! ```text
//! # expect: proved
//! # expect: vacuous
//! # expect: refuted value
//! # expect: unsupported: G_FOO
//! ```
//!
//! A function `OUTLINED_FUNCTION_N` is neither, and any other may call it.
//!
//! Comments at the top of the file may give the target: `# triple: aarch64`, `# cpu: gfx900`, `# features: +lse`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use libtest_mimic::{Arguments, Trial};
use mirtv_ir::{File, Function, FunctionText};
use mirtv_verifier::{Input, Options, Verdict, Verifier, is_outlined};
use walkdir::WalkDir;

/// Far more than any case should need, so that a busy machine changes no verdict.
const TIMEOUT: Duration = Duration::from_secs(120);

fn main() -> Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let mut trials = Vec::new();
    for entry in WalkDir::new(&root).sort_by_file_name() {
        let path = entry?.into_path();
        if path.extension().is_some_and(|extension| extension == "mir") {
            let name = path.strip_prefix(&root)?.display().to_string();
            trials.push(Trial::test(name, move || Ok(check_file(&path).map_err(|error| format!("{error:#}"))?)));
        }
    }
    ensure!(!trials.is_empty(), "no cases in {}", root.display());
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

fn check_file(path: &Path) -> Result<()> {
    let text = fs::read_to_string(path)?;
    let options = options(&text);
    let file = File::parse_for(&text, options.triple.as_deref())?;
    let verifier = Verifier::new(options);
    let outlined = file.functions.iter().filter(|function| is_outlined(&function.name));
    let outlined = outlined.map(|function| function.parse(&file.module)).collect::<Result<Vec<_>, _>>()?;
    let mut failures = Vec::new();
    for Case { input, output, expected } in cases(&text, &file.functions)? {
        let before = input.parse(&file.module)?;
        let mut after = output.parse(&file.module)?;
        after.name = before.name.clone();
        let called = |function: &&Function| input.text.contains(&format!("@{},", function.name));
        let old_callees: Vec<_> = outlined.iter().filter(called).cloned().collect();
        let [before, after] = [(&before, &old_callees), (&after, &outlined)]
            .map(|(function, callees)| Input::new(&file.module, function).calling(callees));
        let verdict = verifier.verify(before, after).verdict;
        if !meets(&verdict, expected) {
            let place = format!("{}:{}: {}", path.display(), output.line, output.name);
            failures.push(format!("{place}: expected `{expected}`, got {verdict:?}"));
        }
    }
    ensure!(failures.is_empty(), "{}", failures.join("\n"));
    Ok(())
}

fn options(text: &str) -> Options {
    let header = text.lines().take_while(|line| line.starts_with('#'));
    let setting = |key: &str| header.clone().find_map(|line| Some(line.strip_prefix(key)?.trim().to_owned()));
    let mut options = Options::default();
    options.triple = setting("# triple:");
    options.cpu = setting("# cpu:");
    options.features = setting("# features:");
    options.timeout = TIMEOUT;
    options
}

struct Case<'a> {
    input: &'a FunctionText<'a>,
    output: &'a FunctionText<'a>,
    expected: &'a str,
}

/// Gives each output its input and its comment, and insists that nothing in the file goes unchecked.
fn cases<'a>(text: &'a str, functions: &'a [FunctionText]) -> Result<Vec<Case<'a>>> {
    let expectation = |(line, number): (&'a str, u32)| Some((line.trim().strip_prefix("# expect:")?.trim(), number));
    let mut comments = text.lines().zip(1..).filter_map(expectation);
    let mut cases = Vec::new();
    for (index, output) in functions.iter().enumerate() {
        let Some((stem, _)) = output.name.split_once('.') else { continue };
        let input = functions.iter().find(|input| input.name == stem);
        let input = input.with_context(|| format!("{} has no input named {stem}", output.name))?;
        let previous = functions[..index].last().map_or(0, |function| function.line);
        let next = functions.get(index + 1).map_or(u32::MAX, |function| function.line);
        let comment = comments.next().filter(|(_, line)| (previous..next).contains(line));
        let (expected, _) = comment.with_context(|| format!("{} needs exactly one `# expect:`", output.name))?;
        cases.push(Case { input, output, expected });
    }
    if let Some((_, line)) = comments.next() {
        return Err(anyhow!("line {line}: this `# expect:` belongs to no output"));
    }
    let used: BTreeSet<_> = cases.iter().flat_map(|case| [&case.input.name, &case.output.name]).collect();
    if let Some(unused) =
        functions.iter().find(|function| !used.contains(&function.name) && !is_outlined(&function.name))
    {
        return Err(anyhow!("{} has no output", unused.name));
    }
    Ok(cases)
}

fn meets(verdict: &Verdict, expected: &str) -> bool {
    let (name, reason): (String, &str) = match verdict {
        Verdict::Proved { vacuous: None } => ("proved".into(), ""),
        Verdict::Proved { vacuous: Some(reason) } => ("vacuous".into(), reason),
        Verdict::Refuted(refutation) => (format!("refuted {:?}", refutation.kind).to_lowercase(), &refutation.reason),
        Verdict::Bounded(reason) => ("bounded".into(), reason),
        Verdict::Unknown(reason) => ("unknown".into(), reason),
        Verdict::Unsupported(reason) => ("unsupported".into(), reason),
        Verdict::Skipped => ("skipped".into(), ""),
        Verdict::Error { reason, .. } => ("error".into(), reason),
        _ => return false,
    };
    let (expected_name, excerpt) = expected.split_once(':').unwrap_or((expected, ""));
    let without_kind = name.split(' ').next() == Some(expected_name);
    (name == expected_name || without_kind) && reason.contains(excerpt.trim())
}
