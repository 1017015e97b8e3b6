//! Spreads short blocks of work over the cores.
//!
//! The caller starts at once, and waits only for blocks that another thread has begun. A scope of
//! rayon's would also wait for each helper to wake, which takes longer than a small kernel.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::{env, mem, num::NonZero, process, thread};

use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// A thread for each core but the caller's, and the process that has them. Without them, as after a
/// fork, the caller does all the work.
static HELPERS: LazyLock<Option<(ThreadPool, u32)>> = LazyLock::new(|| {
    let cores = thread::available_parallelism().ok()?;
    // Launchers of several processes, such as torchrun, divide the cores with this.
    let limit = env::var("OMP_NUM_THREADS").ok().and_then(|text| text.trim().parse().ok());
    let count = NonZero::new(cores.min(limit.unwrap_or(cores)).get() - 1)?;
    let builder = ThreadPoolBuilder::new().thread_name(|index| format!("restride-{index}"));
    Some((builder.num_threads(count.get()).build().ok()?, process::id()))
});

/// A pointer that blocks share, because each writes its own part of the memory.
pub(super) struct Shared<P>(pub P);

// SAFETY: only `unsafe` code reads or writes through the pointer.
unsafe impl<T> Sync for Shared<*const T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Shared<*mut T> {}

impl<P: Copy> Shared<P> {
    pub fn get(&self) -> P {
        self.0
    }
}

type Work<'a> = dyn Fn(usize) + Sync + 'a;

/// Calls `work` once for each block, and returns when all are done. `work` must not panic.
pub(super) fn for_each(blocks: usize, work: &Work<'_>) {
    let helpers = if blocks > 1 { HELPERS.as_ref() } else { None };
    match helpers {
        Some((helpers, owner)) if *owner == process::id() => spread(helpers, blocks, work),
        _ => (0..blocks).for_each(work),
    }
}

fn spread(helpers: &'static ThreadPool, blocks: usize, work: &Work<'_>) {
    let threads = blocks.min(helpers.current_num_threads() + 1);
    let start = |run: usize| blocks * run / threads;
    let runs = (0..threads).map(|run| Run { next: start(run).into(), end: start(run + 1) });
    // SAFETY: `work` is used only for a block that is not yet done, and this call outlasts those.
    let work = unsafe { mem::transmute::<*const Work<'_>, *const Work<'static>>(work) };
    let job = Arc::new(Job { helpers, work, runs: runs.collect(), undone: blocks.into() });
    job.take_part(0, 0);
    while job.undone.load(Ordering::Acquire) > 0 {
        thread::yield_now();
    }
}

/// Consecutive blocks, which one thread does unless it falls behind. Each has a cache line.
#[repr(align(128))]
struct Run {
    next: AtomicUsize,
    end: usize,
}

struct Job {
    helpers: &'static ThreadPool,
    work: *const Work<'static>,
    runs: Vec<Run>,
    undone: AtomicUsize,
}

// SAFETY: `work` points at something that is `Sync`.
unsafe impl Send for Job {}
// SAFETY: as above.
unsafe impl Sync for Job {}

impl Job {
    /// Does the run `home`, and then what is left of the others.
    ///
    /// Threads wake each other along a binary tree, in which this one has the place `place`.
    fn take_part(self: &Arc<Self>, place: usize, home: usize) {
        if self.undone.load(Ordering::Relaxed) == 0 {
            return;
        }
        for child in (2 * place + 1..self.runs.len()).take(2) {
            let job = Arc::clone(self);
            self.helpers.spawn(move || {
                // A thread that has the same run in each kernel finds its data in its own cache.
                let index = job.helpers.current_thread_index().unwrap_or(0);
                job.take_part(child, 1 + index % (job.runs.len() - 1));
            });
        }
        let mut done = 0;
        for run in self.runs[home..].iter().chain(&self.runs[..home]) {
            while run.next.load(Ordering::Relaxed) < run.end {
                let block = run.next.fetch_add(1, Ordering::Relaxed);
                if block < run.end {
                    // SAFETY: the caller is still waiting, for this block at least.
                    unsafe { (*self.work)(block) };
                    done += 1;
                }
            }
        }
        self.undone.fetch_sub(done, Ordering::Release);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_block_is_done_once_before_the_call_returns() {
        let helpers = Box::leak(Box::new(ThreadPoolBuilder::new().num_threads(6).build().unwrap()));
        let caller = || {
            for blocks in (1..40).chain([1000]) {
                let counts: Vec<_> = (0..blocks).map(|_| AtomicUsize::new(0)).collect();
                spread(helpers, blocks, &|block| {
                    thread::yield_now();
                    counts[block].fetch_add(1, Ordering::Relaxed);
                });
                assert!(counts.iter().all(|count| count.load(Ordering::Relaxed) == 1));
            }
        };
        thread::scope(|scope| {
            scope.spawn(caller);
            caller();
        });
    }

    #[test]
    fn helpers_take_part() {
        let helpers = Box::leak(Box::new(ThreadPoolBuilder::new().num_threads(4).build().unwrap()));
        let all_five = std::sync::Barrier::new(5);
        let threads = std::sync::Mutex::new(std::collections::HashSet::new());
        spread(helpers, 5, &|_| {
            all_five.wait();
            threads.lock().unwrap().insert(thread::current().id());
        });
        assert_eq!(threads.lock().unwrap().len(), 5);
    }
}
