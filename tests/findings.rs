//! Runs llc on each reproducer in `findings/`, and checks that mirtv refutes the pass as `docs/findings.md` says.
//!
//! Comments at the top of a reproducer give `llc: FLAGS`, `pass: NAME` and `refuted: KIND`.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::Value;

const LLC: &str = "llc-22";

fn setting<'t>(text: &'t str, key: &str) -> &'t str {
    let value = |line: &'t str| line.strip_prefix([';', '#'])?.trim().strip_prefix(key)?.strip_prefix(": ");
    text.lines().find_map(value).unwrap_or_else(|| panic!("no comment gives `{key}` in\n{text}"))
}

/// mirtv's answer, in JSON, on the Machine IR before and after the reproducer's pass.
fn verify(path: &Path, text: &str) -> Value {
    let (flags, pass) = (setting(text, "llc").split(' '), setting(text, "pass"));
    let stops = if path.extension().is_some_and(|extension| extension == "mir") {
        ["-run-pass=none".into(), format!("-run-pass={pass}")]
    } else {
        [format!("-stop-before={pass}"), format!("-stop-after={pass}")]
    };
    let folder = tempfile::tempdir().unwrap();
    let files = ["before.mir", "after.mir"].map(|name| folder.path().join(name));
    for (stop, file) in stops.iter().zip(&files) {
        let status = Command::new(LLC).args(flags.clone()).arg(stop).arg(path).arg("-o").arg(file).status();
        assert!(status.expect("`scripts/test` installs llc").success(), "{LLC} failed on {}", path.display());
    }
    let target = flags.filter(|flag| flag.starts_with("-m")).map(|flag| format!("-{flag}"));
    let mut mirtv = Command::new(env!("CARGO_BIN_EXE_mirtv"));
    let output =
        mirtv.args(["verify", "--no-cache", "--format=json", "--timeout=120"]).args(target).args(files).output();
    let output = output.unwrap();
    serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no verdict on {}: {output:?}", path.display()))
}

#[test]
fn each_finding_is_refuted_and_documented() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/findings.md")).unwrap();
    let paths: Vec<_> = fs::read_dir(root.join("findings")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert_eq!(page.matches("](../findings/").count(), paths.len(), "the page links to each reproducer once");
    for path in paths {
        let (name, text) = (path.file_name().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        let (answer, kind) = (verify(&path, &text), setting(&text, "refuted"));
        assert!(answer["verdict"] == "refuted" && answer["kind"] == kind, "{name} is not refuted as {kind}: {answer}");
        let row = page.lines().find(|line| line.contains(&format!("](../findings/{name})")));
        assert!(
            row.is_some_and(|row| row.contains(&format!("| `{kind}` |"))),
            "the page does not give {name} as {kind}"
        );
    }
}
