//! Integration tests, one module a topic. They share one binary because linking is slow.

mod builder;
mod gradients;
