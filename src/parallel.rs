//! Work on every core, with results in a fixed order.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::{num::NonZero, panic, thread};

/// As much as the main thread has, so that what works there works here.
const STACK_BYTES: usize = 8 << 20;

/// `work` of each item, in the order of the items.
pub(crate) fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let take_items = || {
        let positions = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        positions.map_while(|at| Some((at, work(items.get(at)?)))).collect::<Vec<_>>()
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    let mut results = thread::scope(|scope| {
        let spawn =
            |_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, take_items);
        // A thread that cannot start leaves its share to the others.
        let workers: Vec<_> = (1..cores.min(items.len())).flat_map(spawn).collect();
        let mut results = take_items();
        for worker in workers {
            results.extend(worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)));
        }
        results
    });
    results.sort_unstable_by_key(|&(at, _)| at);
    results.into_iter().map(|(_, result)| result).collect()
}
