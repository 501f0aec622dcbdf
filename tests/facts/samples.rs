//! Real MIR: what llc makes of the files in `samples`, at several points of its pipeline.

use std::io::Write;
use std::path::Path;
use std::process::Command;

use mirtv_ir::{File, Function};

pub struct Machine {
    source: &'static str,
    flags: &'static [&'static str],
    pub symbol_flags: &'static [&'static str],
    /// Those that promise something.
    pub memory_flags: &'static [&'static str],
}

pub const AARCH64: Machine = Machine {
    source: "cpu.ll",
    flags: &["-mtriple=aarch64-linux-gnu"],
    symbol_flags: &["aarch64-got", "aarch64-tls", "aarch64-prel", "aarch64-tagged"],
    memory_flags: &[],
};
pub const ARM: Machine = Machine {
    source: "cpu.ll",
    flags: &["-mtriple=armv7a-linux-gnueabihf"],
    symbol_flags: &["arm-hi16", "arm-sbrel", "arm-got"],
    memory_flags: &[],
};
pub const AMDGPU: Machine = Machine {
    source: "gpu.ll",
    flags: &["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx900"],
    symbol_flags: &["amdgpu-abs32-hi", "amdgpu-gotprel"],
    memory_flags: &["\"amdgpu-noclobber\""],
};

const STOPS: &[&[&str]] = &[
    &["-global-isel", "-stop-after=legalizer"],
    &["-stop-after=finalize-isel"],
    &["-stop-before=prologepilog"],
    &["-stop-after=prologepilog"],
];

/// Added to each module, for changes to refer to: a tag for a type, a list of scopes, and a range.
pub const SPARE_NODES: &str = r#"
  !100 = !{!"root"}
  !101 = !{!"spare", !100, i64 0}
  !102 = !{!101, !101, i64 0}
  !103 = distinct !{!103}
  !104 = distinct !{!104, !103}
  !105 = !{!104}
  !106 = !{i32 0, i32 10}
...
"#;

/// One function, with its module.
pub struct Sample {
    pub name: String,
    pub machine: &'static Machine,
    /// As llc prints it.
    pub text: String,
    pub function: Function,
    /// As mirtv does.
    pub printed: String,
}

impl Sample {
    fn new(machine: &'static Machine, name: String, text: String) -> Sample {
        let file = File::parse(&text).unwrap();
        let function = file.functions[0].parse(&file.module).unwrap();
        let printed = mirtv_ir::print(&file, std::slice::from_ref(&function));
        Sample { name: format!("{} {name}", function.name), machine, text, function, printed }
    }

    /// A file with this in place of the function.
    pub fn print(&self, function: &Function) -> String {
        mirtv_ir::print(&File::parse(&self.text).unwrap(), std::slice::from_ref(function))
    }

    /// Whether llc reads `text` and its machine verifier finds nothing wrong.
    pub fn llc_accepts(&self, text: &str) -> bool {
        let mut file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
        file.write_all(text.as_bytes()).unwrap();
        let mut llc = Command::new("llc-22");
        llc.args(self.machine.flags).args(["-run-pass=none", "-verify-machineinstrs", "-o=-"]).arg(file.path());
        // Most of the time that a refusal takes would go into naming the frames of its stack trace.
        llc.env("LLVM_DISABLE_SYMBOLIZATION", "1").output().unwrap().status.success()
    }

    pub fn is_generic(&self) -> bool {
        self.function.instructions().any(|instruction| instruction.opcode.starts_with("G_"))
    }

    /// Whether the prologue's pass comes next, and finds no object and no call.
    pub fn needs_no_frame(&self) -> bool {
        let calls = self.function.frame.get("hasCalls").is_some_and(|value| value == "true");
        self.name.ends_with("-stop-before=prologepilog") && self.function.stack.is_empty() && !calls
    }

    pub fn has_frame(&self) -> bool {
        self.name.ends_with("-stop-after=prologepilog")
    }
}

impl Machine {
    pub fn samples(&'static self) -> Vec<Sample> {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/facts/samples").join(self.source);
        let mut samples = Vec::new();
        for stop in STOPS {
            let output = Command::new("llc-22").args(self.flags).args(*stop).arg(&source).arg("-o=-").output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let text = String::from_utf8(output.stdout).unwrap();
            let mut documents = text.split_inclusive("\n...\n");
            let module = documents.next().unwrap().replace("\n...\n", SPARE_NODES);
            samples.extend(documents.map(|function| Sample::new(self, stop.join(" "), format!("{module}{function}"))));
        }
        samples
    }
}
