//! Faults that no value shows, and the table that says how each fact is treated.

use std::fs;
use std::path::Path;

use crate::sandbox::Sandbox;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Each folder has a pass's input, a wrong output, the verdict on that, and a right output if the input is not one.
#[test]
fn no_wrong_output_is_proved_and_no_right_one_refuted() {
    let sandbox = Sandbox::with_outputs(&[]);
    for case in fs::read_dir(Path::new(ROOT).join("tests/wrong")).unwrap().map(|entry| entry.unwrap().path()) {
        let verdicts = |name: &str| {
            let before =
                ["before.mir", "before.ll"].map(|it| case.join(it)).into_iter().find(|it| it.exists()).unwrap();
            let after = case.join(name);
            let (before, after) = (before.display(), if after.exists() { after.display() } else { before.display() });
            let run = sandbox.shell(&format!("$0 verify --format=json --budget=1000 '{before}' '{after}'"));
            let word = |record: &serde_json::Value, key: &str| record[key].as_str().unwrap_or_default().to_owned();
            let records = run.records();
            records.iter().map(|it| format!("{} {}", word(it, "verdict"), word(it, "kind")).trim().to_owned()).collect()
        };
        let (wrong, right): (Vec<String>, Vec<String>) = (verdicts("wrong.mir"), verdicts("right.mir"));
        let expected = fs::read_to_string(case.join("expected")).unwrap();
        assert!(wrong.iter().any(|it| Some(it.as_str()) == expected.lines().next()), "{case:?}: {wrong:?}");
        assert!(
            !right.is_empty() && right.iter().all(|it| it == "proved" || it == "unsupported"),
            "{case:?}: {right:?}"
        );
    }
}

#[test]
fn the_docs_list_the_table_of_facts() {
    let path = Path::new(ROOT).join("docs/facts.md");
    let page = format!(
        "# Facts\n\nAll that Machine IR can state, and what the verifier makes of it. A change that this table does not allow is\n\
        `unsupported`. `MIRTV_WRITE_DOCS=1 cargo test --test cli facts` makes this page from the verifier's own table.\n\n\
        ## What a proof takes on trust\n\n{}\n## The table\n\nThe first row that names a fact applies.\n\n\
        | Facts | Class | Treatment |\n|---|---|---|\n{}",
        mirtv_verifier::describe_facts(true),
        mirtv_verifier::describe_facts(false),
    );
    if std::env::var_os("MIRTV_WRITE_DOCS").is_some() {
        fs::write(&path, &page).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), page);
}
