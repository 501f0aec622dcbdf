//! The MIR at one place in llc's pipeline, made when it is first needed.

use std::io::BufReader;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;

use super::Job;
use super::trace::Trace;
use crate::finding::Finding;
use crate::llc::{self, Arguments, Llc};

/// A pass that has run this often before llc's `-start-…` is not looked for any longer.
const MOST_EARLIER_RUNS: u32 = 8;

pub(super) enum Stop {
    Flag(String),
    /// `side` is `before` or `after`.
    At {
        side: &'static str,
        pass: String,
        instance: u32,
    },
}

pub(super) struct Snapshot {
    stop: Stop,
    taken: Mutex<Option<Arc<Taken>>>,
}

pub(super) struct Taken {
    /// All but the output.
    pub arguments: Arguments,
    /// Or how llc failed.
    pub text: Result<String, Box<Finding>>,
}

impl Snapshot {
    pub fn new(stop: Stop) -> Snapshot {
        Snapshot { stop, taken: Mutex::new(None) }
    }

    pub fn get(&self, llc: &Llc, job: &Job) -> Result<Arc<Taken>> {
        let mut taken = self.taken.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(taken) = &*taken {
            return Ok(taken.clone());
        }
        Ok(taken.insert(Arc::new(self.take(llc, job, 0)?)).clone())
    }

    /// llc counts the runs of a pass from the start of its pipeline, even if it starts later, and a trace cannot.
    /// So `earlier` rises while llc says that the stop lies before the start.
    fn take(&self, llc: &Llc, job: &Job, earlier: u32) -> Result<Taken> {
        let flag = match &self.stop {
            Stop::Flag(flag) => flag.clone(),
            Stop::At { side, pass, instance: 0 } if earlier == 0 => format!("-stop-{side}={pass}"),
            Stop::At { side, pass, instance } => format!("-stop-{side}={pass},{}", instance + earlier),
        };
        // With llc's own verifier off, what a faulty pass made can still be seen.
        let arguments =
            job.arguments.without("stop-before stop-after run-pass passes verify-machineinstrs").with([flag]);
        let run = llc.run(&arguments.clone().with(["-o", "-"]).words(), job.stdin.as_deref())?;
        let Some(failure) = run.failure else { return Ok(Taken { arguments, text: Ok(llc::read(run.stdout)?) }) };
        let trace = Trace::read(BufReader::new(run.stderr))?;
        if earlier < MOST_EARLIER_RUNS && trace.complaint().is_some_and(|line| line.contains("pass that is not run")) {
            return self.take(llc, job, earlier + 1);
        }
        let command = job.command_line(llc, &arguments, "/dev/null");
        Ok(Taken { arguments, text: Err(trace.finding(failure, "", command).into()) })
    }
}
