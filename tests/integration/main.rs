//! The integration tests, in one binary because linking is slow. Each topic has a module.

mod builder;
mod gradients;

mod cli;
mod mlx_rs;

#[path = "../compatibility/api.rs"]
mod compatibility;

mod dumps;
mod explain;

mod forms;
mod formulas;
mod scale;

mod text;

mod prove;

mod hazards;
mod kernels;
mod readers;
mod rules;
