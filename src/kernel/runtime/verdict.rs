//! What trials on this machine have found, kept in the cache of kernels.

use super::cache::Cache;
use super::key::Key;
use crate::error::Result;

/// The answer that was kept for a question. The question must name all that the answer depends on.
pub fn verdict(question: &str) -> Result<Option<String>> {
    Ok(Cache::of_user()?.read(key(question)).and_then(|answer| String::from_utf8(answer).ok()))
}

/// Keeps the answer for [`verdict`], if the cache can be written to.
pub fn keep_verdict(question: &str, answer: &str) -> Result<()> {
    Cache::of_user()?.offer(key(question), answer.as_bytes());
    Ok(())
}

fn key(question: &str) -> Key {
    Key::FORMAT.and("verdict").and(question)
}
