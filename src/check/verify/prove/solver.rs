//! A z3 process that answers one query after another.

use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use super::encode::PRODUCT_FACTS;
use crate::error::{Error, Result, bail};
use crate::front::text::reader::{self, Syntax};

/// How much work one query may take, in z3's own units, which do not depend on the machine's load.
const WORK_LIMIT: u32 = 20_000_000;

/// The same for nonlinear arithmetic, whose units take far longer.
const NONLINEAR_WORK_LIMIT: u32 = 100_000;

/// The same for floats, whose units take less.
const FLOAT_WORK_LIMIT: u32 = 30_000_000;

/// A question about floats alone goes to a solver for bits.
const CHECK_FLOATS: &str =
    "(check-sat-using (then simplify propagate-values solve-eqs (cond is-qffp qffp smt)))";

/// For the few loops of z3 that do not count their work.
const TIME_LIMIT_MS: u32 = 60_000;

const END_OF_ANSWER: &str = "end-of-answer";

/// What `mul` means in a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Products {
    /// Only what the query says of it. Then `unsat` holds for the real product, but `sat` may not.
    Described,
    Real,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Unsat,
    /// The values of the terms that were asked for.
    Sat(Vec<i128>),
    Unknown,
}

pub(super) struct Solver {
    process: Child,
    input: ChildStdin,
    output: BufReader<ChildStdout>,
}

impl Solver {
    pub fn start() -> Result<Solver> {
        let mut command = Command::new("z3");
        command.args(["-smt2", "-in"]);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut process = command.spawn().map_err(|cause| match cause.kind() {
            ErrorKind::NotFound => Error::new(
                "proofs need the `z3` command, which is not on PATH; \
                 `pip install z3-solver` installs it",
            ),
            _ => Error::new(format!("cannot run `z3`: {cause}")),
        })?;
        let (Some(input), Some(output)) = (process.stdin.take(), process.stdout.take()) else {
            bail!("cannot talk to `z3`");
        };
        let mut solver = Solver { process, input, output: BufReader::new(output) };
        solver.ask(&format!("{PRODUCT_FACTS}(push)"))?;
        Ok(solver)
    }

    pub fn version(&mut self) -> Result<String> {
        let answer = self.ask("(get-info :version)")?;
        Ok(answer.split('"').nth(1).unwrap_or("unknown").into())
    }

    /// How much work z3 has done so far.
    pub fn work(&mut self) -> Result<u64> {
        let answer = self.ask("(get-info :rlimit)")?;
        Ok(answer.trim_matches(|c: char| !c.is_ascii_digit()).parse().unwrap_or(0))
    }

    /// Decides the assertions, and if they can hold, evaluates the integer terms `wanted`.
    pub fn check(&mut self, query: &str, products: Products, wanted: &[&str]) -> Result<Answer> {
        let mul = match products {
            Products::Described => "(declare-fun mul (Int Int) Int)",
            Products::Real => "(define-fun mul ((a Int) (b Int)) Int (* a b))",
        };
        let (check, limit) = match products {
            _ if query.contains("Float") && !query.contains("() Int)") => {
                (CHECK_FLOATS, FLOAT_WORK_LIMIT)
            }
            Products::Real if query.contains("(mul ") => ("(check-sat)", NONLINEAR_WORK_LIMIT),
            _ => ("(check-sat)", WORK_LIMIT),
        };
        let script = format!(
            "(pop)\n(push)\n{mul}\n{query}(set-option :rlimit {limit})\n\
             (set-option :timeout {TIME_LIMIT_MS})\n{check}\n(set-option :rlimit 0)"
        );
        let reply = self.ask(&script)?;
        log::trace!("{script}\n; {reply}");
        Ok(match reply.trim() {
            "unsat" => Answer::Unsat,
            "sat" if wanted.is_empty() => Answer::Sat(Vec::new()),
            "sat" => {
                let reply = self.ask(&format!("(get-value ({}))", wanted.join(" ")))?;
                values(&reply)
                    .filter(|v| v.len() == wanted.len())
                    .map_or(Answer::Unknown, Answer::Sat)
            }
            "unknown" => Answer::Unknown,
            // A tactic reports a spent limit as an error.
            other
                if ["canceled", "resource limit", "timeout"].iter().any(|w| other.contains(w)) =>
            {
                Answer::Unknown
            }
            other => bail!("z3 answered `{}`", reader::abridged(other)),
        })
    }

    /// Sends commands, and returns all that z3 prints for them.
    fn ask(&mut self, commands: &str) -> Result<String> {
        let stopped = || Error::new("z3 stopped before it had answered");
        let script = format!("{commands}\n(echo \"{END_OF_ANSWER}\")\n");
        self.input.write_all(script.as_bytes()).map_err(|_| stopped())?;
        let mut reply = String::new();
        for line in self.output.by_ref().lines().map_while(Result::ok) {
            if line.trim().trim_matches('"') == END_OF_ANSWER {
                return Ok(reply);
            }
            reply = reply + &line + "\n";
        }
        Err(stopped())
    }
}

impl Drop for Solver {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// The integers in an answer to `get-value`.
fn values(reply: &str) -> Option<Vec<i128>> {
    let integer = |pair: &Syntax| {
        let value = pair.list()?.get(1)?;
        match value.list() {
            Some([_minus, size]) => size.atom()?.parse::<i128>().ok().map(|size| -size),
            _ => value.atom()?.parse().ok(),
        }
    };
    reader::read(reply).ok()?.first()?.list()?.iter().map(integer).collect()
}
