//! A temporary folder in which code is built by llc and mirtv, linked, and run under QEMU.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Command, Output};

use mirtv_fuzz::Target;
use serde_json::Value;
use tempfile::TempDir;

/// What a tool printed when it failed.
pub type Complaint = String;

/// Where llc hands over to our passes, and takes over again.
#[derive(Clone, Copy)]
pub struct Route {
    pub target: Target,
    selector: &'static [&'static str],
    stop_before: &'static str,
    passes: &'static str,
    start_after: &'static str,
    emulator: &'static str,
}

impl Route {
    /// A function that we cannot compile falls back to SelectionDAG.
    pub const AARCH64: Route = Route {
        target: Target::AArch64,
        selector: &["-global-isel", "-global-isel-abort=0"],
        stop_before: "legalizer",
        passes: "legalize,regbank,select",
        start_after: "instruction-select",
        emulator: "qemu-aarch64",
    };
    pub const ARM: Route = Route {
        target: Target::Arm,
        selector: &[],
        stop_before: "arm-pseudo",
        passes: "expand",
        start_after: "arm-pseudo",
        emulator: "qemu-arm",
    };
    pub const THUMB2: Route = Route { target: Target::Thumb2, ..Route::ARM };

    /// Whether llc can finish a function that we could not compile.
    pub fn falls_back(self) -> bool {
        !self.selector.is_empty()
    }
}

/// A pass that never ends, or a miscompiled loop, must fail the test and not hang it.
fn limited(program: &str) -> Command {
    let mut command = Command::new("timeout");
    command.args(["15m", program]);
    command
}

/// llc prints ARM's carry instructions without a definition of the flags, and then refuses to read them without one.
pub fn readable(line: &str) -> String {
    let takes_carry = ["= ADC", "= SBC", "= RSC", "= t2ADC", "= t2SBC"].iter().any(|opcode| line.contains(opcode));
    let sets_flags = line.contains("def $cpsr") || line.contains("def dead $cpsr");
    format!("{line}{}\n", if takes_carry && !sets_flags { ", implicit-def dead $cpsr" } else { "" })
}

pub struct Workshop {
    folder: TempDir,
    route: Route,
}

impl Workshop {
    pub fn new(route: Route) -> Workshop {
        Workshop { folder: tempfile::tempdir().unwrap(), route }
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.folder.path().join(name)).unwrap()
    }

    pub fn read_bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(name)).unwrap()
    }

    /// Leaves the files for someone to look at.
    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    fn output(&self, command: &mut Command) -> Output {
        command.current_dir(self.folder.path()).output().unwrap()
    }

    fn succeed(&self, command: &mut Command) -> Result<Vec<u8>, Complaint> {
        let Output { status, stdout, stderr } = self.output(command);
        let stderr = String::from_utf8_lossy(&stderr);
        // llc prints the whole function before it says what is wrong with it.
        let cause = stderr.find("*** Bad machine code").map_or(&*stderr, |start| &stderr[start..]);
        let cause = cause.split("\nPLEASE submit").next().unwrap_or_default().trim();
        status
            .success()
            .then_some(stdout)
            .ok_or_else(|| format!("{:?}, {status}: {cause:.600}", command.get_args().nth(1).unwrap_or_default()))
    }

    pub fn llc(&self, flags: &[&[&str]], input: &str, output: &str) -> Result<(), Complaint> {
        self.succeed(limited("llc-22").args(flags.concat()).args([input, "-o", output])).map(drop)
    }

    /// The arguments are split at spaces.
    pub fn clang(&self, arguments: &str) -> Result<(), Complaint> {
        // Debian's cross libraries are filed under the triple's short form.
        let triple = self.route.target.triple().replace("-unknown", "");
        let mut clang = limited("clang-22");
        clang.args(["-Wall", "-Wextra", "-Wconversion", "-Werror", "-target", &triple]);
        self.succeed(clang.args(arguments.split(' '))).map(drop)
    }

    pub fn compile_with_selection_dag(&self, module: &str, object: &str) -> Result<(), Complaint> {
        self.llc(&[&["-global-isel=0", "-filetype=obj"]], module, object)
    }

    /// Makes `before.mir`.
    pub fn hand_over(&self, module: &str) -> Result<(), Complaint> {
        self.llc(&[self.route.selector, &["-stop-before", self.route.stop_before]], module, "before.mir")
    }

    /// Makes `after.mir` from `before.mir`, and gives the record of each function. A proof may take so much work.
    pub fn run_our_passes(&self, budget: u32) -> Result<Vec<Value>, Complaint> {
        let mut mirtv = limited(env!("CARGO_BIN_EXE_mirtv"));
        mirtv.args(["compile", "--passes", self.route.passes, "before.mir", "-o", "after.mir"]);
        let output = self.output(mirtv.args(["--format=json", &format!("--budget={budget}"), "--no-cache"]));
        let stdout = String::from_utf8_lossy(&output.stdout);
        if !matches!(output.status.code(), Some(0 | 3)) {
            let unproved: String = stdout.lines().filter(|line| !line.contains("\"proved\"")).collect();
            return Err(format!(
                "mirtv, {}: {unproved:.1500}{}",
                output.status,
                String::from_utf8_lossy(&output.stderr)
            ));
        }
        Ok(stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect())
    }

    /// Makes an object file from `after.mir`.
    pub fn take_over(&self, object: &str) -> Result<(), Complaint> {
        if self.route.target != Target::AArch64 {
            self.write("after.mir", self.read("after.mir").lines().map(readable).collect::<String>());
        }
        let flags = ["-start-after", self.route.start_after, "-verify-machineinstrs", "-filetype=obj"];
        self.llc(&[self.route.selector, &flags], "after.mir", object)
    }

    /// Links `objects` with the C library and runs the program on `input`.
    pub fn run(&self, objects: &str, input: &[u8]) -> Result<Vec<u8>, Complaint> {
        self.clang(&format!("-static -fuse-ld=lld {objects} -lm -o program"))?;
        self.write("input", input);
        let input = File::open(self.folder.path().join("input")).unwrap();
        self.succeed(limited(self.route.emulator).arg("./program").stdin(input))
    }
}
