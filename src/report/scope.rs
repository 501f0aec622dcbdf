//! What a run looked at, beyond what it has records for.
//!
//! A deleted function leaves no record, and neither does a pass that has stopped changing one. Their entries in a
//! baseline are stale, unlike those for work that the run left out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::pass_name::PassName;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Scope {
    /// These are all the results that there are, so a file that has none was not compiled.
    #[serde(skip)]
    pub is_whole: bool,
    /// All functions of a pair were checked.
    pub every_function: bool,
    /// The files and folders that llc compiled, as [`relative`] gives them.
    pub inputs: BTreeSet<String>,
    /// The runs of passes that llc lists.
    pub passes: BTreeSet<String>,
    /// The passes that `--pass` names. None stands for all.
    #[serde(default)]
    pub asked: BTreeSet<PassName>,
    /// Each set of passes, with the files that llc ran just those on. In order, so that shards add up to the same.
    #[serde(default)]
    compiles: Vec<Compiles>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Compiles {
    passes: BTreeSet<String>,
    /// Those of them that llc was told to skip, on one function at least.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    skipped: BTreeSet<String>,
    /// As [`Scope::asked`], for these compiles.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    asked: BTreeSet<PassName>,
    /// In order, as their records name them, and once for each compile.
    files: Vec<String>,
}

impl Compiles {
    /// The passes that were asked for, and that ran on every function.
    fn checked(&self) -> impl Iterator<Item = &String> {
        self.passes.difference(&self.skipped).filter(|run| is_asked(&self.asked, run))
    }

    fn key(&self) -> impl Ord {
        (&self.passes, &self.skipped, &self.asked)
    }
}

/// What llc ran on one file, in all its compiles.
#[derive(Default)]
pub(crate) struct Ran<'s>(Vec<&'s Compiles>);

impl Ran<'_> {
    /// How many of the compiles ran it on every function.
    pub fn count(&self, run: &str) -> usize {
        self.0.iter().filter(|compiles| compiles.checked().any(|checked| checked == run)).count()
    }

    pub fn asks_for(&self, run: &str) -> bool {
        self.0.iter().any(|compiles| is_asked(&compiles.asked, run))
    }
}

fn is_asked(asked: &BTreeSet<PassName>, run: &str) -> bool {
    asked.is_empty() || asked.iter().any(|name| name.selects(run))
}

impl Scope {
    pub(super) fn join(&mut self, other: Scope) {
        self.every_function |= other.every_function;
        self.inputs.extend(other.inputs);
        self.passes.extend(other.passes);
        self.asked.extend(other.asked);
        other.compiles.into_iter().for_each(|compiles| self.add_compiles(compiles));
    }

    pub fn add_compile(&mut self, file: &str, passes: BTreeSet<String>, skipped: BTreeSet<String>) {
        self.add_compiles(Compiles { passes, skipped, asked: self.asked.clone(), files: vec![file.into()] });
    }

    fn add_compiles(&mut self, new: Compiles) {
        self.passes.extend(new.passes.iter().cloned());
        let place = self.compiles.binary_search_by(|known| known.key().cmp(&new.key()));
        match place {
            Ok(index) => {
                let files = &mut self.compiles[index].files;
                new.files.into_iter().for_each(|file| files.insert(files.partition_point(|it| *it <= file), file));
            }
            Err(index) => self.compiles.insert(index, new),
        }
    }

    /// By each file's [`place`].
    pub fn by_file(&self) -> BTreeMap<PathBuf, Ran<'_>> {
        let mut files = BTreeMap::<_, Ran>::new();
        for compiles in &self.compiles {
            compiles.files.iter().for_each(|name| files.entry(place(name)).or_default().0.push(compiles));
        }
        files
    }

    /// Whether some compile ran it on every function.
    pub(super) fn has_run(&self, name: &PassName) -> bool {
        self.compiles.iter().flat_map(Compiles::checked).any(|run| name.selects(run))
    }

    /// Whether some compile has it, though llc may have skipped it.
    pub(super) fn lists(&self, name: &PassName) -> bool {
        self.passes.iter().any(|run| name.selects(run))
    }

    pub(super) fn asks_for(&self, run: &str) -> bool {
        is_asked(&self.asked, run) || self.compiles.iter().any(|compiles| is_asked(&compiles.asked, run))
    }

    /// What llc ran, with no claim that anything else is gone.
    pub(super) fn of_compiles(&self) -> Option<Scope> {
        let (asked, compiles) = (self.asked.clone(), self.compiles.clone());
        (!compiles.is_empty()).then(|| Scope { asked, compiles, ..Scope::default() })
    }

    /// The part that falls to a shard with this work.
    pub(super) fn narrowed_to<'w>(self, work: impl Iterator<Item = &'w String>) -> Scope {
        let inputs = work.map(|name| relative(name)).filter(|file| self.has_file(file)).collect();
        Scope { every_function: false, inputs, ..self }
    }

    pub(super) fn has_file(&self, file: &str) -> bool {
        // `..` leads out of whatever comes before it.
        let folders = Path::new(file).ancestors();
        let last = folders.clone().position(|folder| folder.ends_with("..")).unwrap_or(usize::MAX);
        folders.take(last.saturating_add(1)).any(|folder| self.inputs.contains(&*folder.to_string_lossy()))
    }
}

/// One spelling for a path: with no `.` in it, and from the current folder if it lies within that.
pub(crate) fn relative(name: &str) -> String {
    let path = Path::new(name);
    let path = env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path);
    path.components().filter(|part| *part != Component::CurDir).collect::<PathBuf>().display().to_string()
}

/// The same for all names of a file, if it still exists.
pub(super) fn place(name: &str) -> PathBuf {
    fs::canonicalize(name).unwrap_or_else(|_| relative(name).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_has_the_files_below_it_and_no_others() {
        let has = |input, file| Scope { inputs: [relative(input)].into(), ..Scope::default() }.has_file(file);
        assert!(has("./a/", "a/b/c.ll") && has(".", "c.ll") && has("..", "../c.ll") && has("a/c.ll", "a/c.ll"));
        assert!(!has("a", "ab/c.ll") && !has(".", "../c.ll") && !has(".", "/c.ll") && !has("a/b", "a/c.ll"));
    }
}
