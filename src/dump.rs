//! `--dump-smt`: solver queries as files.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

const MAX_STEM_CHARACTERS: usize = 100;

pub(crate) struct QueryFolder(PathBuf);

impl QueryFolder {
    pub fn create(path: &Path) -> Result<QueryFolder> {
        fs::create_dir_all(path).with_context(|| format!("cannot create {}", path.display()))?;
        Ok(QueryFolder(path.to_owned()))
    }

    pub fn write(&self, stem: &str, queries: &[String]) -> Result<()> {
        queries.iter().zip(1..).try_for_each(|(query, number)| {
            let path = self.0.join(format!("{stem}-{number:04}.smt2"));
            fs::write(&path, query).with_context(|| format!("cannot write {}", path.display()))
        })
    }
}

/// How the names of a check's files start. A function's name may be any text, so `check` tells checks apart.
pub(crate) fn stem(function: &str, check: blake3::Hash) -> String {
    let plain = |character: char| if character.is_ascii_alphanumeric() { character } else { '_' };
    let name: String = function.chars().map(plain).take(MAX_STEM_CHARACTERS).collect();
    format!("{name}-{}", &check.to_hex()[..12])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gets_its_own_files_inside_the_folder() {
        let parent = tempfile::tempdir().unwrap();
        let folder = QueryFolder::create(&parent.path().join("smt")).unwrap();
        for name in ["../f", ".._f", "", &"long".repeat(200)] {
            folder.write(&stem(name, blake3::hash(name.as_bytes())), &["(check-sat)".into(), "(exit)".into()]).unwrap();
        }
        assert_eq!(fs::read_dir(&folder.0).unwrap().count(), 8);
        assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 1);
    }
}
