//! Checks that MIR files parse, and that printing them and parsing the result gives the same data.
//!
//! ```text
//! roundtrip [--print] FILE...
//! ```
//!
//! It reports each failure and how fast the files were parsed. `--print` also writes the printed MIR to standard output.

use std::error::Error;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use mirtv_ir::{File, Function, MemFlags, ParseError, print};

fn parse(text: &str) -> Result<(File<'_>, Vec<Function>), ParseError> {
    let file = File::parse(text)?;
    let functions = file.functions.iter().map(|function| function.parse(&file.module)).collect::<Result<_, _>>()?;
    Ok((file, functions))
}

/// Removes what printing cannot keep: line numbers, and the mark of a range that llc itself failed to print.
fn comparable(mut function: Function) -> Function {
    function.line = 0;
    for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        instruction.line = 0;
        instruction.memory.iter_mut().for_each(|access| access.flags.remove(MemFlags::UNKNOWN_RANGE));
    }
    function
}

#[derive(Default)]
struct Speed {
    bytes: usize,
    time: Duration,
}

/// Returns the printed text.
fn check(path: &str, speed: &mut Speed) -> Result<String, Box<dyn Error>> {
    let text = std::fs::read_to_string(path)?;
    let start = Instant::now();
    let (file, functions) = parse(&text)?;
    speed.time += start.elapsed();
    speed.bytes += text.len();

    let printed = print(&file, &functions);
    let (second_file, second_functions) = parse(&printed).map_err(|error| format!("in the printed text: {error}"))?;
    if print(&second_file, &second_functions) != printed || second_file.module.globals != file.module.globals {
        return Err("the printed text does not print as itself".into());
    }
    let mut pairs = functions.into_iter().map(comparable).zip(second_functions.into_iter().map(comparable));
    match pairs.find(|(first, second)| first != second) {
        Some((function, _)) => Err(format!("printing changes the function {:?}", function.name).into()),
        None => Ok(printed),
    }
}

fn main() -> ExitCode {
    let (flags, paths): (Vec<_>, Vec<_>) = std::env::args().skip(1).partition(|argument| argument == "--print");
    let (mut speed, mut status) = (Speed::default(), ExitCode::SUCCESS);
    for path in &paths {
        match check(path, &mut speed) {
            Ok(printed) if !flags.is_empty() => print!("{printed}"),
            Ok(_) => {}
            Err(error) => {
                eprintln!("{path}: {error}");
                status = ExitCode::from(2);
            }
        }
    }
    if flags.is_empty() {
        println!("parsed {:.1} MB in {:.2?}", speed.bytes as f64 / 1e6, speed.time);
    }
    status
}
