//! Explains the files that cargo-fuzz keeps. It keeps them in a folder for each target, so that names the check.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs, panic};

use anyhow::{Context, Result, bail, ensure};
use mirtv_checks::{Check, Reach};

const USAGE: &str = "usage: mirtv-checks explain fuzz/artifacts/TARGET/FILE
       mirtv-checks reach fuzz/corpus/TARGET...";

fn check_of(folder: &Path) -> Result<Check> {
    let folder = fs::canonicalize(folder).with_context(|| folder.display().to_string())?;
    let names = Check::ALL.map(Check::name).join(", ");
    let check = Check::ALL.into_iter().find(|check| folder.ends_with(check.name()));
    check.with_context(|| format!("{} is not named after a target: {names}", folder.display()))
}

fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| path.display().to_string())
}

/// The MIR goes to standard output, and goes first in case the check never returns.
fn explain(path: &Path) -> Result<ExitCode> {
    let (bytes, check) = (read(path)?, check_of(&Path::new(".").join(path).with_file_name(""))?);
    let finding = panic::catch_unwind(|| {
        let case = check.case(&bytes);
        print!("{case}");
        case.check()
    });
    match finding.unwrap_or_else(|_| Err("the panic above".into())) {
        Ok(held) => eprintln!("no fault: {held}"),
        Err(fault) => {
            eprintln!("fault: {fault}");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn reach(folders: &[PathBuf]) -> Result<ExitCode> {
    let mut reach = Reach::default();
    for folder in folders {
        let check = check_of(folder)?;
        ensure!(check.pipeline(&[]).is_some(), "the target {} is not one of the passes'", check.name());
        for entry in fs::read_dir(folder).with_context(|| folder.display().to_string())? {
            check.pipeline(&read(&entry?.path())?).inspect(|case| reach.add(case));
        }
    }
    print!("{reach}");
    Ok(ExitCode::SUCCESS)
}

fn run(arguments: &[PathBuf]) -> Result<ExitCode> {
    match arguments {
        [verb, path] if verb == "explain" => explain(path),
        [verb, folders @ ..] if verb == "reach" && !folders.is_empty() => reach(folders),
        _ => bail!("expected a command\n{USAGE}"),
    }
}

fn main() -> ExitCode {
    run(&env::args_os().skip(1).map(PathBuf::from).collect::<Vec<_>>()).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(2)
    })
}
