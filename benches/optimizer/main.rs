//! The optimizer's own time, from a built program to a plan: `cargo bench --bench optimizer`.

mod programs;

use std::time::Duration;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use restride::{Device, Options, Target, optimize};

fn optimizer(criterion: &mut Criterion) {
    let generating = Options::default().target(Target::default().device(Device::Cpu)).kernels(true);
    time_families(criterion, "", &Options::default());
    time_families(criterion, "_with_kernels", &generating);
}

fn time_families(criterion: &mut Criterion, suffix: &str, options: &Options) {
    for (family, build) in programs::FAMILIES {
        let mut group = criterion.benchmark_group(format!("{family}{suffix}"));
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
        for ops in [100, 1_000, 10_000, 100_000] {
            let program = std::cell::LazyCell::new(|| build(ops).expect("the family builds"));
            group.throughput(Throughput::Elements(ops as u64));
            group.bench_function(BenchmarkId::from_parameter(ops), |bencher| {
                let program = &*program;
                bencher.iter(|| optimize(program, options).expect("the program optimizes"));
            });
        }
        group.finish();
    }
}

criterion_group!(benches, optimizer);
criterion_main!(benches);
