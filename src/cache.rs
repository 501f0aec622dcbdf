//! Verdicts kept on disk, one file for each.
//!
//! A file is a checksum, a line break and an [`Entry`] in JSON. It appears by renaming, so concurrent runs need no
//! lock. Nothing is synced: a file that a crash tore fails its checksum. The cache only ever saves time, so each
//! failure to read it is a miss and each failure to write it is ignored.
//!
//! The files are spread evenly over [`FOLDERS`] folders, and each folder is kept within its share of the size limit, so
//! that no run has to look at the whole cache.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};
use std::{env, fs};

use anyhow::{Context, Result};
use blake3::{Hash, Hasher};
use mirtv_verifier::Options;
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Verdict};
use crate::source::Side;

/// Names the folder of entries, and changes with their format.
const FORMAT: &str = "verdicts-v1";

/// One for each value of a key's first byte.
const FOLDERS: u64 = 256;
const LIMIT_VARIABLE: &str = "MIRTV_CACHE_MEGABYTES";
const DEFAULT_MEGABYTES: u64 = 512;
/// A file takes whole blocks.
const BLOCK_BYTES: u64 = 4096;
/// A folder is trimmed about this often while its share of the limit is written to it.
const TRIMS: u64 = 16;

pub(crate) struct Cache {
    folder: PathBuf,
    /// The bytes that each of its folders may take.
    share: u64,
    /// All that a verdict depends on, apart from the files.
    context: Hash,
    /// `None` under a budget, where the clock has no say.
    timeout: Option<Duration>,
}

/// The place of one pair's verdict.
pub(crate) struct Slot<'a> {
    folder: PathBuf,
    share: u64,
    key: String,
    pair: [Side<'a>; 2],
    timeout: Option<Duration>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    key: String,
    /// Where the two functions began when the finding was made.
    lines: (u32, u32),
    finding: Finding,
}

impl Cache {
    /// `None` if the user has no cache folder or this build cannot be told from others.
    pub fn open(options: &Options) -> Result<Option<Cache>> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let megabytes = variable(LIMIT_VARIABLE).map(|text| text.to_string_lossy().parse::<u32>()).transpose();
        let megabytes = megabytes.with_context(|| format!("{LIMIT_VARIABLE} is no whole number"))?;
        let share = (megabytes.map_or(DEFAULT_MEGABYTES, u64::from) << 20) / FOLDERS;
        let root = variable("MIRTV_CACHE_DIR").map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("mirtv")));
        let (Some(root), Ok(build)) = (root, build_identity()) else { return Ok(None) };
        // `Debug` covers every option, present or future, and its form is fixed within one build.
        let context = [FORMAT, &build, &mirtv_verifier::solver_version(), &format!("{options:?}")];
        let timeout = options.budget.is_none().then_some(options.timeout);
        Ok(Some(Cache { folder: root.join(FORMAT), share, context: hash_parts(&context), timeout }))
    }

    pub fn slot<'a>(&self, pair: [Side<'a>; 2]) -> Slot<'a> {
        let key =
            hash_parts(&[self.context, pair[0].hash(), pair[1].hash()].each_ref().map(Hash::as_bytes)).to_string();
        Slot { folder: self.folder.join(&key[..2]), share: self.share, key, pair, timeout: self.timeout }
    }
}

impl Slot<'_> {
    pub fn load(&self) -> Option<Finding> {
        let file = fs::File::open(self.folder.join(&self.key)).ok()?;
        let text = io::read_to_string(&file).ok()?;
        // What was used last is dropped last.
        let _ = file.set_modified(SystemTime::now());
        let (_, json) = text.split_once('\n').filter(|(sum, json)| *sum == checksum(json))?;
        let entry = serde_json::from_str(json).ok().filter(|entry: &Entry| entry.key == self.key)?;
        self.relocate(entry)
    }

    /// Keeps the finding, unless more time or a quieter machine could change it.
    pub fn store(&self, finding: &Finding, taken: Duration) {
        let share = self.timeout.map_or(0.0, |timeout| taken.div_duration_f64(timeout));
        // What stops the parser is found again at once, and has a place that would have to be moved.
        // So has a counterexample that may lie in an outlined callee.
        let is_scattered = finding.counterexample.is_some() && self.pair.iter().any(|side| !side.callees().is_empty());
        if is_final(finding.verdict, share) && finding.location.is_none() && !is_scattered {
            let lines = (self.pair[0].function.line, self.pair[1].function.line);
            let _ = self.write(&Entry { key: self.key.clone(), lines, finding: finding.clone() });
        }
    }

    fn write(&self, entry: &Entry) -> io::Result<()> {
        let json = serde_json::to_string(entry)?;
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(format!("{}\n{json}", checksum(&json)).as_bytes())?;
        file.persist(self.folder.join(&self.key))?;
        let is_due = fastrand::u64(..=self.share / TRIMS) < (json.len() as u64).next_multiple_of(BLOCK_BYTES);
        if is_due { self.trim() } else { Ok(()) }
    }

    /// Drops the files that have gone unused the longest, and leaves room for what comes before the next time.
    fn trim(&self) -> io::Result<()> {
        let describe = |entry: fs::DirEntry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len().next_multiple_of(BLOCK_BYTES), entry.path()))
        };
        let mut files: Vec<_> = fs::read_dir(&self.folder)?.flatten().filter_map(describe).collect();
        files.sort_unstable();
        let (mut taken, room) = (0, self.share / TRIMS / BLOCK_BYTES * BLOCK_BYTES * 2);
        for (_, bytes, path) in files.into_iter().rev() {
            taken += bytes;
            if taken > self.share - room {
                // Another run may have dropped it already.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    /// The functions' text is as it was, but it may now lie in other files or on other lines.
    fn relocate(&self, Entry { lines, mut finding, .. }: Entry) -> Option<Finding> {
        let [before, after] = self.pair;
        if let Some(example) = &mut finding.counterexample {
            let [first, second] = example.bodies.as_mut()?;
            for (site, body, source, then, now) in [
                (&mut example.before, first, before, lines.0, before.function.line),
                (&mut example.after, second, after, lines.1, after.function.line),
            ] {
                for location in site.iter_mut().map(|site| &mut site.location).chain([&mut body.start]) {
                    *location = source.location(location.line.checked_add(now)?.checked_sub(then)?);
                }
            }
        }
        Some(finding)
    }
}

/// `share` is how much of the timeout the verdict took.
fn is_final(verdict: Verdict, share: f64) -> bool {
    match verdict {
        // The search for why a proof is vacuous may have been cut short.
        Verdict::Proved | Verdict::Unsupported => share < 1.0,
        // The kind `flags` takes a proof, and the solver gets only a part of the time for that.
        Verdict::Refuted => share < 0.25,
        _ => false,
    }
}

/// Changes with every build or installation, and costs far less than hashing the executable on each run.
fn build_identity() -> io::Result<String> {
    let path = env::current_exe()?;
    let metadata = fs::metadata(&path)?;
    Ok(format!("{} {path:?} {} {:?}", env!("CARGO_PKG_VERSION"), metadata.len(), metadata.modified()?))
}

/// Lengths are hashed too, so that moving text from one part to the next changes the result.
pub(crate) fn hash_parts(parts: &[impl AsRef<[u8]>]) -> Hash {
    let mut hasher = Hasher::new();
    for part in parts.iter().map(AsRef::as_ref) {
        hasher.update(&(part.len() as u64).to_le_bytes()).update(part);
    }
    hasher.finalize()
}

fn checksum(json: &str) -> String {
    blake3::hash(json.as_bytes()).to_string()
}
