//! Runs a program's CPU kernels as the body of a loop.

use std::ffi::c_void;
use std::ptr;

use super::{Launches, Source};
use crate::error::{Result, bail, ensure};
use crate::kernel::CpuKernel;

/// The rows of a buffer, which the turns of a loop take one after the other, and then again.
#[derive(Clone, Copy, Debug)]
pub struct Ring {
    pub address: usize,
    /// At least 1.
    pub rows: usize,
    /// The row of the first turn.
    pub row: usize,
}

/// A ring, and the array of the program for which its rows stand.
struct Place {
    ring: Ring,
    array: usize,
    bytes: usize,
}

impl Place {
    fn next(&mut self) -> *mut u8 {
        let Ring { address, rows, row } = self.ring;
        self.ring.row = if row + 1 == rows { 0 } else { row + 1 };
        (address + row * self.bytes) as *mut u8
    }
}

impl Launches {
    /// Runs the program up to `turns` times, and says how often. A turn reads a row of `inputs`
    /// for each input, and then writes a row of `outputs` for each output. If the program has one
    /// output more, that is a `bool` which ends the loop. `kernels` are the program's, built.
    /// The loop also ends if `is_interrupted`, which is asked now and then.
    ///
    /// # Safety
    ///
    /// Each ring must be aligned memory that no other thread changes, with rows of the right type.
    pub unsafe fn repeat(
        &self,
        kernels: &[CpuKernel],
        turns: usize,
        inputs: &[Ring],
        outputs: &[Ring],
        is_interrupted: &mut dyn FnMut() -> bool,
    ) -> Result<usize> {
        ensure!(self.assertions.is_empty(), "the body of a loop cannot check indices");
        ensure!(inputs.iter().chain(outputs).all(|x| x.row < x.rows), "a ring lacks its first row");
        let bytes = |array: usize| self.arrays[array].bytes();
        let place = |array, ring| Place { ring, array, bytes: bytes(array) };

        let (mut scratch, mut reads) = (Vec::new(), Vec::new());
        let mut starts = vec![ptr::null_mut::<u8>(); self.arrays.len()];
        for (array, start) in starts.iter_mut().enumerate() {
            let source = &self.arrays[array].source;
            if let Source::Input(position) = *source {
                reads.push(place(array, inputs[position]));
                continue;
            }
            scratch.push(vec![0u64; bytes(array).div_ceil(size_of::<u64>())]);
            *start = scratch.last_mut().expect("it was just added").as_mut_ptr().cast();
            if let Source::Constant(constant) = source {
                // SAFETY: the new memory has the size of the array.
                unsafe { start.copy_from_nonoverlapping(constant.as_ptr(), constant.len()) };
            }
        }
        let pairs = self.outputs.iter().zip(outputs);
        let mut writes: Vec<Place> = pairs.map(|(view, &ring)| place(view.array, ring)).collect();
        let is_last = self.outputs.get(outputs.len()).map(|view| starts[view.array]);

        let mut calls = Vec::new();
        for step in &self.steps {
            let Some(kernel) = step.kernel else {
                bail!("the body of a loop has a matrix product")
            };
            let views = step.operands.iter().chain(&step.results);
            let width = |array: usize| self.arrays[array].dtype.bytes();
            let offsets = views.map(|view| (view.array, view.offset as usize * width(view.array)));
            calls.push((kernels[kernel], offsets.collect::<Vec<_>>()));
        }

        let mut buffers: Vec<*mut c_void> = Vec::new();
        for turn in 1..=turns {
            reads.iter_mut().for_each(|read| starts[read.array] = read.next());
            // SAFETY: the caller vouches for the rings, and each result has memory of its own.
            unsafe {
                for (kernel, offsets) in &calls {
                    buffers.clear();
                    buffers
                        .extend(offsets.iter().map(|&(x, at)| starts[x].add(at).cast::<c_void>()));
                    kernel.call(&buffers);
                }
                for write in &mut writes {
                    write.next().copy_from_nonoverlapping(starts[write.array], write.bytes);
                }
                if is_last.is_some_and(|flag| *flag != 0) || (turn % 256 == 0 && is_interrupted()) {
                    return Ok(turn);
                }
            }
        }
        Ok(turns)
    }
}
