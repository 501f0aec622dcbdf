//! Runs a pass's output on the counterexample, under QEMU.
//!
//! llc finishes the function, and a few lines of assembly set the registers and the memory, call it, and print the
//! register or byte that differs. No C library is linked, so a function that calls another is not run.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use super::bench::Bench;
use super::shrink::Fault;
use crate::finding::{Counterexample, Difference};
use crate::interrupt::Interrupted;
use crate::llc::{self, Arguments};

/// Lines of assembly, with `;` between them. `$1` and `$2` stand for operands.
struct Machine {
    emulator: &'static [&'static str],
    prologue: &'static str,
    /// The pages around address `$1`.
    map: &'static str,
    /// The eight bytes at `$2` to `$1`.
    copy: &'static str,
    /// Register `$1` from or to the address `$2`, for each first letter of a register's name.
    transfers: &'static [(&'static str, [&'static str; 2])],
    /// The sixteen bytes at `$1` to standard output, and then the end.
    print: &'static str,
}

const AARCH64: Machine = Machine {
    // With its addresses moved up, the program can map page 0.
    emulator: &["qemu-aarch64", "-B", "0x100000000000"],
    prologue: "",
    map: "ldr x0, =$1; mov x1, 0x3000; mov x2, 3; mov x3, 0x32; mov x4, -1; mov x5, 0; mov x8, 222; svc 0",
    copy: "ldr x16, =$2; ldr x17, [x16]; ldr x16, =$1; str x17, [x16]",
    transfers: &[("wxbhsdq", ["ldr x16, =$2; ldr $1, [x16]", "ldr x16, =$2; str $1, [x16]"])],
    print: "mov x0, 1; ldr x1, =$1; mov x2, 16; mov x8, 64; svc 0; mov x0, 0; mov x8, 93; svc 0",
};

const ARM: Machine = Machine {
    emulator: &["qemu-arm"],
    prologue: ".arch armv7-a; .fpu neon; .arm; .type _start, %function",
    map: "ldr r0, =$1; mov r1, #0x3000; mov r2, #3; mov r3, #0x32; mvn r4, #0; mov r5, #0; mov r7, #192; svc #0",
    copy: "ldr lr, =$2; ldr r4, [lr]; ldr r5, [lr, #4]; ldr lr, =$1; str r4, [lr]; str r5, [lr, #4]",
    transfers: &[
        ("r", ["ldr lr, =$2; ldr $1, [lr]", "ldr lr, =$2; str $1, [lr]"]),
        ("sdq", ["ldr lr, =$2; vldmia lr, {$1}", "ldr lr, =$2; vstmia lr, {$1}"]),
    ],
    print: "mov r0, #1; ldr r1, =$1; mov r2, #16; mov r7, #4; svc #0; mov r0, #0; mov r7, #1; svc #0",
};

/// A miscompiled loop may never end, and nor may llc on malformed code.
const PATIENCE: Duration = Duration::from_secs(2);
const PAGE: u128 = 0x1000;

fn fill(template: &str, first: &str, second: &str) -> String {
    template.replace("$1", first).replace("$2", second)
}

fn number(text: &str) -> Option<u128> {
    u128::from_str_radix(text.strip_prefix("0x")?, 16).ok()
}

/// A number, or a global with an offset, as the assembler reads it.
fn address(place: &str) -> Option<&str> {
    let is_plain = |text: &&str| text.chars().all(|letter| letter.is_ascii_alphanumeric() || "_ +".contains(letter));
    place.strip_prefix('@').or(number(place).map(|_| place)).filter(is_plain)
}

impl Machine {
    fn transfer(&self, name: &str, stores: bool, address: &str) -> Option<String> {
        let register = name.strip_prefix('$')?;
        let (letter, _) = register.split_at_checked(1).filter(|found| found.1.parse::<u8>().is_ok())?;
        let templates = self.transfers.iter().find(|row| row.0.contains(letter))?.1;
        Some(fill(templates[usize::from(stores)], register, address))
    }

    fn harness(&self, function: &str, example: &Counterexample, what: &str) -> Option<String> {
        let byte = what.strip_prefix("the byte at ").and_then(address);
        let (mut places, mut memory, mut registers, mut data) = (Vec::from_iter(byte), vec![], vec![], vec![]);
        for (index, input) in example.inputs.iter().enumerate() {
            let Some(value) = number(&input.value) else { continue };
            let (label, place) =
                (format!(".Linput{index}"), input.name.strip_prefix('[').and_then(|it| it.strip_suffix(']')));
            data.push(format!("{label}: .octa {value:#x}"));
            places.push(&input.value);
            registers.extend(self.transfer(&input.name, false, &label));
            if let Some(place) = place {
                memory.push(fill(self.copy, address(place)?, &label));
                places.push(place);
            }
        }
        let pages = places.into_iter().filter_map(number).filter(|&address| address < 1 << 30);
        let pages: BTreeSet<_> = pages.chain([0]).map(|address| (address / PAGE).saturating_sub(1) * PAGE).collect();
        let mut lines = vec![format!("{}; .text; .globl _start; _start:", self.prologue)];
        lines.extend(pages.iter().map(|page| fill(self.map, &page.to_string(), "")));
        lines.extend(memory.into_iter().chain(registers));
        lines.push(format!("bl {function}"));
        lines.push(
            byte.map(|byte| fill(self.copy, ".Lresult", byte)).or_else(|| self.transfer(what, true, ".Lresult"))?,
        );
        lines.push(fill(self.print, ".Lresult", ""));
        lines.push("; .ltorg; .data; .balign 16; .weak table; table: .space 4096; .Lresult: .octa 0".into());
        let lines = lines.iter().chain(&data).flat_map(|line| line.split(';'));
        Some(lines.map(|line| format!("module asm \"{}\"\n", line.trim())).collect())
    }
}

/// What running shows, in a sentence. `None` where there is no value to look at, or no emulator for the target.
pub(super) fn run(bench: &Bench, fault: &Fault) -> Result<Option<String>> {
    let (Some(after), Some(example)) = (&fault.after, &fault.finding.counterexample) else { return Ok(None) };
    let triple = bench.flags().value("mtriple").unwrap_or_default();
    let machine = match triple.get(..3) {
        Some("aar") => &AARCH64,
        Some("arm" | "thu") => &ARM,
        _ => return Ok(None),
    };
    let difference = example.difference.as_ref();
    let harness =
        difference.and_then(|it| machine.harness(address(&format!("@{}", after.cases[0].name))?, example, &it.what));
    let Some((difference, harness)) = difference.zip(harness) else {
        return Ok(Some("not run: the difference is not in a register or in memory that a caller can set up".into()));
    };
    let folder = tempfile::tempdir()?;
    Ok(Some(match execute(bench, machine, folder.path(), &fault.pass, [&after.text(), &harness]) {
        Ok(bytes) => compare(difference, bytes),
        Err(error) if error.is::<Interrupted>() => return Err(error),
        Err(error) => format!("not run: {error:#}"),
    }))
}

fn execute(bench: &Bench, machine: &Machine, folder: &Path, pass: &str, inputs: [&str; 2]) -> Result<[u8; 16]> {
    let tool = |what: &str, run: llc::Run| match run.failure {
        None => Ok(run.stdout),
        Some(_) => anyhow::bail!("{what}: {}", llc::read(&run.stderr)?.lines().next().unwrap_or("it failed")),
    };
    let finish = ["-x=mir", "-global-isel", "-global-isel-abort=1", &format!("-start-after={pass}")];
    for ((name, input), flags) in ["function.o", "harness.o"].into_iter().zip(inputs).zip([&finish[..], &[]]) {
        let flags: Arguments = bench.flags().with(flags).with(["-filetype=obj", "-o", "-"]);
        let run = bench.llc.run_other(bench.llc.command(&flags.words()), Some(input.as_bytes()), Some(PATIENCE));
        let mut object = tool("llc cannot finish it", run?)?;
        std::io::copy(&mut object, &mut fs::File::create(folder.join(name))?)?;
    }
    let mut linker = Command::new(llc::newest("ld.lld").map_or("ld.lld".into(), |found| found.1));
    linker.args(["--image-base=0x61230000", "function.o", "harness.o", "-o", "program"]).current_dir(folder);
    tool("it cannot be linked", bench.llc.run_other(linker, None, None)?)?;
    let mut emulator = Command::new(machine.emulator[0]);
    emulator.args(&machine.emulator[1..]).arg("./program").current_dir(folder);
    let mut bytes = [0; 16];
    std::io::Read::read_exact(
        &mut tool("it stopped", bench.llc.run_other(emulator, None, Some(PATIENCE))?)?,
        &mut bytes,
    )?;
    Ok(bytes)
}

fn compare(Difference { what, expected, .. }: &Difference, bytes: [u8; 16]) -> String {
    let digits = expected.strip_prefix("0x").unwrap_or_default();
    let all = format!("{:032x}", u128::from_le_bytes(bytes));
    let got = &all[32 - digits.len().min(32)..];
    let differs = |(wanted, got): (char, char)| wanted.is_ascii_hexdigit() && wanted != got;
    if digits.chars().rev().zip(got.chars().rev()).any(differs) {
        format!("confirmed: {what} is 0x{got}, and should be {expected}")
    } else {
        format!("not shown: {what} is 0x{got}, which agrees with the known digits of {expected}")
    }
}
