//! Runs work on several threads and hands back the results in the order of the work.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::interrupt;

/// The longest time between two [`Event::Progress`].
const TICK: Duration = Duration::from_millis(250);

/// Enough that the verifier needs no stack of its own for most functions.
const STACK_BYTES: usize = 8 << 20;

pub(crate) enum Event<R> {
    /// The result for the next item.
    Next(R),
    /// How many items are finished, counting those that wait for their turn.
    Progress(usize),
    /// The user wants the run to stop. The results that were waiting for their turn have just come.
    Interrupted,
}

/// Calls `work` for each item on other threads, and `consume` on this thread.
/// Once `consume` fails, each thread ends with the item that it has.
pub(crate) fn for_each<'t, T: Sync, R: Send>(
    items: &'t [T],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(&'t T) -> R + Sync,
    consume: impl FnMut(Event<R>) -> Result<()>,
) -> Result<()> {
    let threads = match items.len() {
        count @ (0 | 1) => count,
        count => jobs.or_else(|| thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get).min(count),
    };
    let (next, work) = (&AtomicUsize::new(0), &work);
    thread::scope(|scope| {
        let (sender, receiver) = mpsc::channel();
        for sender in std::iter::repeat_n(sender, threads) {
            let worker = move || loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                if items.get(index).is_none_or(|item| sender.send((index, work(item))).is_err()) {
                    break;
                }
            };
            thread::Builder::new()
                .stack_size(STACK_BYTES)
                .spawn_scoped(scope, worker)
                .context("cannot start a thread (try a lower --jobs)")?;
        }
        deliver_in_order(receiver, consume)
    })
}

/// Does one piece of work on another thread, so that an interruption ends the process at once.
pub(crate) fn alone<R: Send>(work: impl Fn() -> Result<R> + Sync) -> Result<R> {
    let mut result = Err(interrupt::Interrupted.into());
    for_each(
        &[()],
        None,
        |()| work(),
        |event| {
            match event {
                Event::Next(found) => result = found,
                Event::Progress(_) => {}
                Event::Interrupted => interrupt::exit(),
            }
            Ok(())
        },
    )?;
    result
}

fn deliver_in_order<R>(receiver: Receiver<(usize, R)>, mut consume: impl FnMut(Event<R>) -> Result<()>) -> Result<()> {
    let mut waiting = BTreeMap::new();
    let mut delivered = 0;
    loop {
        let received = receiver.recv_timeout(TICK);
        let is_over = matches!(received, Err(RecvTimeoutError::Disconnected));
        waiting.extend(received);
        if interrupt::is_requested() {
            waiting.extend(receiver.try_iter());
            waiting.into_values().try_for_each(|result| consume(Event::Next(result)))?;
            return consume(Event::Interrupted);
        } else if is_over {
            return Ok(());
        }
        while let Some(result) = waiting.remove(&delivered) {
            consume(Event::Next(result))?;
            delivered += 1;
        }
        consume(Event::Progress(delivered + waiting.len()))?;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn results_keep_their_order_when_the_first_finishes_late() {
        // Item 0 cannot finish until the other thread has done 1 and 2 and taken 3.
        let barrier = Barrier::new(2);
        let work = |&item: &u32| {
            if item == 0 || item == 3 {
                barrier.wait();
            }
            item
        };
        let mut results = Vec::new();
        let consume = |event| {
            if let Event::Next(result) = event {
                results.push(result);
            }
            Ok(())
        };
        for_each(&[0, 1, 2, 3], NonZeroUsize::new(2), work, consume).unwrap();
        assert_eq!(results, [0, 1, 2, 3]);
    }
}
