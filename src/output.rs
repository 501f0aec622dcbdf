//! Files that mirtv writes. A regular file appears whole or not at all, and anything else is written through.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;
use same_file::Handle;

/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// Where a chain of symbolic links ends. `None` if one of them stands for an open file, as `/dev/fd/3` does.
fn destination(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        match fs::read_link(&path) {
            Ok(_) if folder.starts_with("/proc") => return Ok(None),
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Some(folder.join(path.file_name().unwrap_or_default()))),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// Whether it is a regular file under a name that means the same to every process, as `/dev/stdin` does not.
pub(crate) fn is_plain_file(path: &Path) -> bool {
    path.is_file() && matches!(destination(path), Ok(Some(_)))
}

/// `None` for what must not be replaced: a device, a pipe, or a file that has other names.
fn replacement(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() || found.nlink() > 1 => Ok(None),
        _ => destination(path)?.map(AtomicWriteFile::open).transpose(),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Changes nothing, but fails before a long run where [`write`] would fail after it.
pub(crate) fn check(path: &Path) -> Result<()> {
    replacement(path).map(drop).with_context(|| cannot_write(path))
}

/// Whether writing to the first would destroy what the second has, or is to get.
pub(crate) fn overwrites(output: &Path, other: &Path) -> bool {
    match (output.metadata(), other.metadata()) {
        (Ok(first), Ok(second)) => first.is_file() && (first.dev(), first.ino()) == (second.dev(), second.ino()),
        (Err(_), Err(_)) => matches!((destination(output), destination(other)), (Ok(Some(a)), Ok(Some(b))) if a == b),
        _ => false,
    }
}

/// Refuses outputs that would overwrite an input, or each other.
pub(crate) fn keep_apart(outputs: &[&Path], inputs: &[&Path]) -> Result<()> {
    for (index, output) in outputs.iter().enumerate() {
        if let Some(input) = inputs.iter().find(|input| overwrites(output, input)) {
            bail!("{}: that would overwrite the input {}", cannot_write(output), input.display());
        } else if outputs[..index].iter().any(|other| overwrites(output, other)) {
            bail!("{}: it is given for two outputs", cannot_write(output));
        }
    }
    Ok(())
}

/// Names for a pass's input and output, such that a printed command that writes them spares `inputs`.
pub(crate) fn names_for_pair(inputs: &[&Path]) -> [String; 2] {
    let names = |suffix: &str| ["before", "after"].map(|side| format!("{side}{suffix}.mir"));
    let is_input = |name: &String| inputs.iter().any(|input| overwrites(Path::new(name), input));
    let (mut pair, mut number) = (names(""), 1);
    while pair.iter().any(is_input) {
        number += 1;
        pair = names(&format!("-{number}"));
    }
    pair
}

pub(crate) fn write(path: &Path, contents: &str) -> Result<()> {
    // A file that is also one of our streams keeps what has been printed to it.
    let is_stream = |stream: io::Result<Handle>| {
        path.is_file() && stream.is_ok_and(|stream| Handle::from_path(path).is_ok_and(|file| file == stream))
    };
    let write = || match () {
        () if is_stream(Handle::stdout()) => io::stdout().write_all(contents.as_bytes()),
        () if is_stream(Handle::stderr()) => io::stderr().write_all(contents.as_bytes()),
        () => match replacement(path)? {
            Some(mut file) => file.write_all(contents.as_bytes()).and_then(|()| file.commit()),
            None => fs::write(path, contents),
        },
    };
    write().with_context(|| cannot_write(path))
}
