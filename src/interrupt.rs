//! Ctrl-C, and a request to terminate. Either only sets a flag, which those who wait look at.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, PoisonError, RwLock, RwLockReadGuard};
use std::time::{Duration, Instant};

use nix::sys::signal::{Signal, killpg};
use nix::time::{ClockId, clock_getcpuclockid};
use nix::unistd::Pid;
use signal_hook::consts::{SIGINT, SIGTERM};
use wait_timeout::ChildExt;

const SIGNALS: [i32; 2] = [SIGINT, SIGTERM];

/// How often a wait looks for an interruption.
const TICK: Duration = Duration::from_millis(50);

/// How long a child that has taken too long is given to say where it was.
const LAST_WORDS: Duration = Duration::from_secs(2);

/// The signal that came, or 0.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);
static CHILDREN: RwLock<()> = RwLock::new(());

/// The error of work that was given up.
#[derive(Debug)]
pub(crate) struct Interrupted;

impl std::fmt::Display for Interrupted {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}

/// From now on, the caller must look at [`is_requested`] often.
pub(crate) fn listen() -> io::Result<()> {
    SIGNALS
        .into_iter()
        .try_for_each(|signal| signal_hook::flag::register_usize(signal, SIGNAL.clone(), signal as usize).map(drop))
}

pub(crate) fn is_requested() -> bool {
    SIGNAL.load(Ordering::SeqCst) != 0
}

/// For work that is done in many short steps.
pub(crate) fn check() -> Result<(), Interrupted> {
    if is_requested() { Err(Interrupted) } else { Ok(()) }
}

/// A child process that an interruption does not leave behind. It leads a group, which has all that it starts.
pub(crate) struct Running {
    pub child: Child,
    _counted: RwLockReadGuard<'static, ()>,
}

impl Running {
    pub fn start(command: &mut Command) -> io::Result<Running> {
        let _counted = CHILDREN.read().unwrap_or_else(PoisonError::into_inner);
        Ok(Running { child: command.process_group(0).spawn()?, _counted })
    }

    /// Gives `None` if it had to end the child for taking too long, and [`Interrupted`] if the user had it ended.
    /// `work` limits its processor time, which does not depend on what else the machine is doing.
    pub fn wait(mut self, timeout: Option<Duration>, work: Option<Duration>) -> anyhow::Result<Option<ExitStatus>> {
        let (start, id, mut status) = (Instant::now(), Pid::from_raw(self.child.id() as i32), None);
        let worked = || clock_getcpuclockid(id).and_then(ClockId::now).map_or(Duration::ZERO, Into::into);
        let is_late = || timeout.is_some_and(|it| start.elapsed() >= it) || work.is_some_and(|it| worked() >= it);
        while status.is_none() && !is_requested() && !is_late() {
            status = self.child.wait_timeout(TICK)?;
        }
        if status.is_none() {
            // llc answers this by saying which pass and function it is at.
            if !is_requested() && killpg(id, Signal::SIGABRT).is_ok() {
                // A wrapper may be gone before llc has spoken.
                let aborted = Instant::now();
                while aborted.elapsed() < LAST_WORDS && (self.child.try_wait()?.is_none() || killpg(id, None).is_ok()) {
                    std::thread::sleep(TICK / 10);
                }
            }
            // The group may be empty by now.
            let _ = killpg(id, Signal::SIGKILL);
            self.child.wait()?;
        }
        Ok(check().map(|()| status)?)
    }
}

/// Waits for the children to end, and then exits with the status that stands for the signal.
/// A solver cannot be waited for, so nothing may run at exit that would take its memory from under it.
pub(crate) fn exit() -> ! {
    let _no_children = CHILDREN.write();
    // If that fails, the status still says that the run was cut short.
    let _ = io::stdout().flush();
    signal_hook::low_level::exit(128 + SIGNAL.load(Ordering::SeqCst) as i32)
}

pub(crate) fn die_of(signal: i32) -> ! {
    // If the signal cannot be raised, the status that a shell would show says the same.
    let _ = signal_hook::low_level::emulate_default_handler(signal);
    std::process::exit(128 + signal)
}
