//! Writing the obligations of proofs as SMT-LIB, and having another solver check them.

use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::finding::Finding;
use crate::interrupt::Running;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Certificates")]
pub(crate) struct CertificateArgs {
    /// Write the obligations of each proof to this folder as SMT-LIB
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    /// Have this solver check each such script, within --timeout
    #[arg(long, value_name = "PROGRAM")]
    solver: Option<PathBuf>,
    /// An argument to give the solver before the script's path; may be repeated
    #[arg(long, value_name = "ARGUMENT", requires = "solver", allow_hyphen_values = true)]
    solver_arg: Vec<String>,
}

impl CertificateArgs {
    /// What may change a verdict, for the hash of a run that is split in shards.
    pub fn describe(&self) -> String {
        self.solver.as_ref().map(|solver| format!(" {solver:?} {:?}", self.solver_arg)).unwrap_or_default()
    }

    pub fn are_asked_for(&self) -> bool {
        self.emit.is_some() || self.solver.is_some()
    }
}

/// What became of a proof's certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Certificate {
    /// The other solver proved it too.
    Confirmed,
    /// The other solver gave up, or ran out of time.
    Undecided,
    /// No other solver was asked.
    Written,
    /// No script can stand for this proof.
    Missing,
}

pub(crate) struct Certifier {
    args: CertificateArgs,
    folder: PathBuf,
    timeout: Duration,
    /// Holds the scripts if they are not to be kept.
    _scratch: Option<tempfile::TempDir>,
}

impl Certifier {
    /// `None` if no certificates are asked for.
    pub fn new(args: &CertificateArgs, timeout: Duration) -> Result<Option<Self>> {
        let (folder, scratch) = match (&args.emit, &args.solver) {
            (None, None) => return Ok(None),
            (Some(folder), _) => (folder.clone(), None),
            (None, Some(_)) => tempfile::tempdir().map(|scratch| (scratch.path().into(), Some(scratch)))?,
        };
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        Ok(Some(Certifier { args: args.clone(), folder, timeout, _scratch: scratch }))
    }

    /// A proof with the fate of its certificate, or an error if the solver disagrees or fails.
    pub fn certify(&self, proof: Finding, name: &str, about: &str, script: Option<String>) -> Result<Finding> {
        Ok(match self.write_and_replay(name, about, script)? {
            Ok(certificate) => Finding { certificate: Some(certificate), ..proof },
            Err(why) => Finding::error(format!("{name}.smt2: {why}"), None),
        })
    }

    fn write_and_replay(&self, name: &str, about: &str, script: Option<String>) -> Result<Result<Certificate, String>> {
        let Some(script) = script else { return Ok(Ok(Certificate::Missing)) };
        let path = self.folder.join(format!("{name}.smt2"));
        let text = format!("; {about}\n; mirtv certificate, version 1. The step is right if this is unsat.\n{script}");
        fs::write(&path, text).with_context(|| format!("cannot write {}", path.display()))?;
        self.args.solver.as_ref().map_or(Ok(Ok(Certificate::Written)), |solver| self.replay(solver, &path))
    }

    fn replay(&self, solver: &Path, script: &Path) -> Result<Result<Certificate, String>> {
        let mut output = tempfile::tempfile()?;
        let mut command = Command::new(solver);
        command.args(&self.args.solver_arg).arg(std::path::absolute(script)?).stdin(Stdio::null());
        let started = Running::start(command.stdout(output.try_clone()?).stderr(output.try_clone()?));
        let child = started.with_context(|| format!("cannot run the solver {}", solver.display()))?;
        let status = child.wait(Some(self.timeout), None)?;
        let mut bytes = Vec::new();
        output.rewind().and_then(|()| output.read_to_end(&mut bytes))?;
        let said = String::from_utf8_lossy(&bytes);
        Ok(match (said.trim(), status) {
            (said, _) if let Some(start) = said.find("(error") => {
                Err(format!("the solver said {}", first_line(&said[start..])))
            }
            ("unsat", Some(status)) if status.success() => Ok(Certificate::Confirmed),
            (said, _) if said.lines().any(|line| line.trim() == "sat") => {
                Err("the solver finds the certificate satisfiable".into())
            }
            ("unknown" | "timeout", _) | (_, None) => Ok(Certificate::Undecided),
            (said, Some(status)) => Err(format!("the solver said {:?} and ended with {status}", first_line(said))),
        })
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}
