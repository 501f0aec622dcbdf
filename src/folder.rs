//! Finds the files of one kind in a folder.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

/// At any depth, in order of name. A link that leads nowhere is an error only if it would be one of them.
pub(crate) fn files(folder: &Path, extensions: &[&str]) -> Result<Vec<PathBuf>> {
    let is_wanted = |path: &Path| path.extension().is_some_and(|it| extensions.iter().any(|known| it == *known));
    // Emacs marks a file that is being edited with such a link.
    let is_lock = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".#"));
    let is_harmless = |path: &Path| path.is_symlink() && !path.exists() && (is_lock(path) || !is_wanted(path));
    let mut files = Vec::new();
    for entry in WalkDir::new(folder).follow_links(true).sort_by_file_name() {
        match entry {
            Ok(entry) if entry.file_type().is_file() && is_wanted(entry.path()) => files.push(entry.into_path()),
            Err(error) if error.loop_ancestor().is_none() && !error.path().is_some_and(is_harmless) => Err(error)?,
            _ => {}
        }
    }
    Ok(files)
}
