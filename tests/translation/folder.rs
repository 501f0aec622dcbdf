//! A temporary folder in which LLVM's tools and mirtv run.

use std::fs;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub const AARCH64: &str = "aarch64-unknown-linux-gnu";

pub struct Folder(TempDir);

impl Folder {
    pub fn new() -> Folder {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn write(&self, name: &str, contents: &str) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn run(&self, program: &str, arguments: &str) -> Output {
        Command::new(program).args(arguments.split(' ')).current_dir(&self.0).output().expect(program)
    }

    /// What a tool of LLVM 22 prints.
    #[track_caller]
    pub fn llvm(&self, tool: &str, arguments: &str) -> String {
        let output = self.run(&format!("{tool}-22"), arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// The records of a command. There is at least one.
    #[track_caller]
    pub fn mirtv(&self, command: &str, arguments: &str) -> Vec<Value> {
        self.mirtv_within(10_000, command, arguments)
    }

    #[track_caller]
    pub fn mirtv_within(&self, budget: u32, command: &str, arguments: &str) -> Vec<Value> {
        let arguments = format!("{command} --format=json --no-cache --budget={budget} {arguments}");
        let output = self.run(env!("CARGO_BIN_EXE_mirtv"), &arguments);
        assert!(!output.stdout.is_empty(), "{}", String::from_utf8_lossy(&output.stderr));
        serde_json::Deserializer::from_slice(&output.stdout).into_iter().map(Result::unwrap).collect()
    }
}

pub fn module(triple: &str, contents: &str) -> String {
    format!("target triple = \"{triple}\"\n{contents}")
}

/// A verdict, with its kind if it has one: `proved`, or `refuted value`.
pub fn outcome(record: &Value) -> String {
    ["verdict", "kind"].iter().filter_map(|field| record[field].as_str()).collect::<Vec<_>>().join(" ")
}

/// A function `@f`, and AArch64 instructions for it. In both, `;` ends a line. An `alloca` is `%p`, of two words.
pub struct Pair {
    pub input: String,
    pub output: String,
    pub expected: &'static str,
}

/// Checks all pairs in one run. `shared` is what their module has besides.
#[track_caller]
pub fn assert_outcomes(shared: &str, pairs: &[Pair]) {
    let (mut input, mut output) = (module(AARCH64, shared), String::new());
    for (index, pair) in pairs.iter().enumerate() {
        input += &(pair.input.replace("@f(", &format!("@f{index}(")).replace(';', "\n") + "\n");
        let stack = if pair.input.contains("%p = alloca") { "{ id: 0, name: p, size: 16, alignment: 8 }" } else { "" };
        let body = pair.output.replace("; ", "\n    ");
        output += &format!("---\nname: f{index}\nstack: [{stack}]\nbody: |\n  bb.0:\n    {body}\n...\n");
    }
    let folder = Folder::new();
    folder.write("input.ll", &input);
    folder.write("output.mir", &output);
    folder.llvm("llvm-as", "input.ll -disable-output");
    let records = folder.mirtv("verify", "input.ll output.mir");
    assert_eq!(records.len(), pairs.len());
    let wrong = pairs.iter().zip(&records).filter(|(pair, record)| outcome(record) != pair.expected);
    let describe = |(Pair { input, output, expected }, record): (&Pair, &Value)| {
        format!("{input}\n{output}\nexpected {expected}, got {}: {}\n", outcome(record), record["reason"])
    };
    let wrong: Vec<_> = wrong.map(describe).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// What llc selects for a module whose last function is `@f`. In the module, `;` ends a line.
pub struct Selected(pub Folder);

impl Selected {
    /// `target` is a triple, which llc's flags may follow.
    #[track_caller]
    pub fn new(target: &str, contents: &str) -> Selected {
        let (folder, mut words) = (Folder::new(), target.split(' '));
        let triple = words.next().unwrap();
        let flags: String = words.map(|flag| format!(" {flag}")).collect();
        let selector = match triple {
            _ if flags.contains("-global-isel=1") => "irtranslator",
            AARCH64 => "aarch64-isel",
            _ if triple.starts_with("amdgcn") => "amdgpu-isel",
            _ => "arm-isel",
        };
        folder.write("input.ll", &module(triple, &contents.replace(';', "\n")));
        for side in ["before", "after"] {
            folder.llvm("llc", &format!("input.ll{flags} -stop-{side}={selector} -o {side}.mir"));
        }
        Selected(folder)
    }

    #[track_caller]
    fn check(&self, files: &str, expected: &str) -> &Selected {
        let record = &self.0.mirtv("verify", &format!("{files} --function=f"))[0];
        assert_eq!(outcome(record), expected, "{record}");
        self
    }

    #[track_caller]
    pub fn is(&self, expected: &str) -> &Selected {
        self.check("before.mir after.mir", expected)
    }

    /// Against the module as it was before llc's passes on LLVM IR.
    #[track_caller]
    pub fn as_a_whole_is(&self, expected: &str) -> &Selected {
        self.check("input.ll after.mir", expected)
    }

    /// Stops llc after a later pass instead. The input is then the code before that, unless it is to stay `from_ir`.
    #[track_caller]
    pub fn through(&self, flags: &str, pass: &str, from_ir: bool) -> &Selected {
        for side in ["after", "before"].into_iter().take(if from_ir { 1 } else { 2 }) {
            self.0.llvm("llc", &format!("input.ll {flags} -stop-{side}={pass} -o {side}.mir"));
        }
        self
    }

    /// Replaces some text wherever it stands in the machine code.
    #[track_caller]
    pub fn edited_is(&self, old: &str, new: &str, expected: &str) -> &Selected {
        let output = self.0.read("after.mir");
        let (ir, code) = output.split_once("\n...\n").unwrap();
        assert!(code.contains(old), "no `{old}` in {code}");
        self.0.write("edited.mir", &format!("{ir}\n...\n{}", code.replace(old, new)));
        self.check("before.mir edited.mir", expected)
    }
}
