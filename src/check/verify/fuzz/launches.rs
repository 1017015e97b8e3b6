//! Runs random programs as bare launches, against the reference interpreter.

use std::ffi::c_void;

use super::{Flags, Trial, choices_for, first_difference, is_as_accurate};
use crate::back::launches::{Launches, Source, View};
use crate::check::verify::programs::Recipe;
use crate::front::npy::decode;
use crate::ir::interpret::apply;
use crate::ir::{Op, Sizes, Tensor};
use crate::kernel::CpuKernel;
use crate::mlx::Device;
use crate::parallel::in_parallel;
use crate::pipeline::{DEFAULT_BUDGET, optimize};

/// The least that a host does.
struct Host<'a> {
    launches: &'a Launches,
    memory: Vec<Vec<u8>>,
}

impl Host<'_> {
    fn run(launches: &Launches, arguments: &[Tensor]) -> Vec<Tensor> {
        let memory = launches.arrays.iter().map(|array| match &array.source {
            Source::Input(position) => arguments[*position].to_bytes(),
            Source::Constant(bytes) => bytes.clone(),
            Source::Step => vec![0xA5; array.bytes()],
        });
        let mut host = Host { launches, memory: memory.collect() };
        let kernels = CpuKernel::build(&launches.kernels).unwrap();
        for step in &launches.steps {
            if let Some(kernel) = step.kernel {
                let views = step.operands.iter().chain(&step.results);
                let buffers: Vec<_> = views.map(|view| host.address(view)).collect();
                // SAFETY: each array has its size, and `malloc` aligns it.
                unsafe { kernels[kernel].call(&buffers) };
            } else {
                let factors = [&host.read(&step.operands[0]), &host.read(&step.operands[1])];
                let product = apply(&Op::Matmul, &factors, &Sizes::default()).unwrap();
                host.memory[step.results[0].array] = product.to_bytes();
            }
        }
        assert!(launches.assertions.iter().all(|(array, _)| host.memory[*array] == [1]));
        launches.outputs.iter().map(|view| host.read(view)).collect()
    }

    fn address(&mut self, view: &View) -> *mut c_void {
        let width = self.launches.arrays[view.array].dtype.bytes();
        self.memory[view.array][view.offset as usize * width..].as_mut_ptr().cast()
    }

    fn read(&self, view: &View) -> Tensor {
        let (dtype, mut places) = (self.launches.arrays[view.array].dtype, vec![view.offset]);
        for (length, stride) in view.shape().into_iter().zip(view.strides()) {
            places =
                places.iter().flat_map(|at| (0..length).map(move |k| at + k * stride)).collect();
        }
        let bytes =
            |at: i64| &self.memory[view.array][at as usize * dtype.bytes()..][..dtype.bytes()];
        let shape: Vec<usize> = view.shape().into_iter().map(|length| length as usize).collect();
        Tensor::new(dtype, &shape, places.into_iter().map(|at| decode(bytes(at), dtype, false)))
            .unwrap()
    }
}

/// Whether the seed gave a program that could be compared.
fn check(seed: u64) -> Option<()> {
    let choices = &mut choices_for(seed);
    let (program, sizes) = Recipe { rules: &[], planted: 0, symbolic: false }.draw(choices)?;
    let flags = Flags {
        mlx: None,
        device: Some(Device::Cpu),
        exact: choices.chance(20),
        assume_finite: false,
        check_bounds: choices.chance(30),
        budget: DEFAULT_BUDGET,
    };
    let trial = Trial { program, sizes, flags };
    let (arguments, expected) = trial.valid_calls(seed, 1).pop()?;
    let optimized = optimize(&trial.program, &flags.options().kernels(true)).unwrap();
    let found = Host::run(&optimized.launches().unwrap()?, &arguments);
    if let Some(difference) = first_difference(&expected, &found) {
        let is_close =
            !flags.exact && is_as_accurate(&trial.program, &arguments, &expected, &found);
        assert!(is_close, "seed {seed},{flags}: {difference}\n{}", trial.program);
    }
    Some(())
}

#[test]
fn random_programs_give_the_interpreters_results() {
    let checked = in_parallel(&Vec::from_iter(0..100), |&seed| check(seed));
    assert!(checked.iter().flatten().count() > 80, "too few programs can do without MLX");
}
