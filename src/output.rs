//! Files that mirtv writes. Each appears whole or not at all.

use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result};
use atomic_write_file::AtomicWriteFile;

/// `None` for what cannot be replaced, such as a pipe or /dev/null.
fn open(path: &Path) -> io::Result<Option<AtomicWriteFile>> {
    match path.metadata() {
        Ok(found) if found.is_dir() => Err(io::ErrorKind::IsADirectory.into()),
        Ok(found) if !found.is_file() => Ok(None),
        _ => AtomicWriteFile::open(path).map(Some),
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Changes nothing, but fails before a long run where [`write`] would fail after it.
pub(crate) fn check(path: &Path) -> Result<()> {
    open(path).map(drop).with_context(|| cannot_write(path))
}

pub(crate) fn write(path: &Path, contents: &str) -> Result<()> {
    let write = || match open(path)? {
        Some(mut file) => file.write_all(contents.as_bytes()).and_then(|()| file.commit()),
        None => std::fs::write(path, contents),
    };
    write().with_context(|| cannot_write(path))
}
