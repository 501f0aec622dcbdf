//! `--help` and shell completions.

use std::process::Command;

use crate::sandbox::{Run, Sandbox};

#[test]
fn the_first_command_of_the_readme_prints_what_the_readme_shows() {
    let readme = include_str!("../../README.md");
    let command = readme.split_once("scripts/mirtv ").unwrap().1.split('#').next().unwrap();
    let command = command.replacen("pipeline ", "pipeline --llc=llc-22 ", 1);
    let printed =
        Sandbox::with_outputs(&[]).shell(&format!("cd '{}' && $0 {command}", env!("CARGO_MANIFEST_DIR"))).stdout;
    let timeless = |line: &str| {
        line.split(' ').filter(|word| !word.contains('.') || word.parse::<f64>().is_err()).collect::<String>()
    };
    let mut printed = printed.lines().map(timeless);
    for line in readme.split("```\n").nth(2).unwrap().lines().filter(|line| line.trim() != "...") {
        assert!(printed.any(|found| found == timeless(line)), "{line}");
    }
}

#[test]
fn every_subcommand_has_examples_whose_flags_exist() {
    let sandbox = Sandbox::with_outputs(&[]);
    let help = |arguments: &[&str]| Run::of(sandbox.mirtv(&["help"]).args(arguments)).stdout;
    let overview = help(&[]);
    let listed = overview.split_once("Commands:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let names: Vec<_> = listed.filter_map(|line| line.split_whitespace().next()).collect();
    assert!(names.contains(&"pipeline"), "{overview}");
    for name in names.into_iter().filter(|name| *name != "help") {
        let text = help(&[name]);
        let (options, examples) = text.split_once("Examples:").unwrap_or_else(|| panic!("{name} has no examples"));
        let own = examples.lines().filter_map(|line| Some(line.split_once(&format!("mirtv {name}"))?.1));
        assert!(own.clone().count() > 0, "{text}");
        // Two spaces end the command, and `--` ends mirtv's own flags.
        let flags = own.flat_map(|line| line.split([' ', '=']).skip(1).take_while(|word| !["", "--"].contains(word)));
        for flag in flags.filter(|word| word.starts_with("--")) {
            assert!(options.contains(&flag.replace("--mirtv-", "--")), "{name} has no {flag}");
        }
    }
}

#[test]
fn bash_completes_subcommands_flags_and_values() {
    let sandbox = Sandbox::with_outputs(&[]);
    sandbox.write("mirtv.bash", Run::of(&mut sandbox.mirtv(&["completions", "bash"])).stdout);
    let script = r#"source mirtv.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _mirtv mirtv "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo -n "${COMPREPLY[*]}""#;
    for (typed, offered) in
        [("mirtv pipe", "pipeline"), ("mirtv pipeline --ht", "--html"), ("mirtv verify --format js", "json")]
    {
        let mut bash = Command::new("bash");
        let run = Run::of(bash.args(["-c", script, "bash"]).args(typed.split(' ')).current_dir(sandbox.path("")));
        assert_eq!(run.stdout, offered, "{run:?}");
    }
}
