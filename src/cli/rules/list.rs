//! `restride rules list`: the rules, or the functions that they may call.

use serde_json::json;

use super::{Format, Selection};
use crate::cli::{failure::Outcome, output};
use crate::search::rules::{Body, Function, Rule};

#[derive(clap::Args)]
pub(super) struct Args {
    #[command(flatten)]
    selection: Selection,

    /// List the functions that guards and attributes may call, instead of the rules
    #[arg(long, conflicts_with_all = ["files", "names"])]
    functions: bool,
}

/// One item of the list, in both formats.
type Entry = (String, serde_json::Value);

pub(super) fn run(args: &Args) -> Outcome {
    let (text, json): (String, Vec<_>) = if args.functions {
        Function::all().map(function_entry).unzip()
    } else {
        let rules = args.selection.load()?;
        args.selection.among(&rules)?.into_iter().map(rule_entry).unzip()
    };
    match args.selection.format {
        Format::Text => output::print(text),
        Format::Json => {
            let key = if args.functions { "functions" } else { "rules" };
            output::print(format!("{:#}\n", json!({ key: json })))
        }
    }
}

fn rule_entry(rule: &Rule) -> Entry {
    let Rule { name, equation, exact, finite, .. } = rule;
    let stages: Vec<&str> = rule.stages.iter().map(|stage| stage.name()).collect();
    let in_rust = matches!(rule.body, Body::Coded(_));
    let marks =
        [exact.then_some("exact"), finite.then_some("finite"), in_rust.then_some("in Rust")];
    let marks: Vec<&str> = stages.iter().copied().chain(marks.into_iter().flatten()).collect();
    (
        format!("{name} [{}]\n    {equation}\n", marks.join(", ")),
        json!({
            "name": name, "equation": equation, "exact": exact, "finite": finite,
            "stages": stages, "in_rust": in_rust
        }),
    )
}

fn function_entry(function: &Function) -> Entry {
    let (usage, result, doc) = (function.usage(), function.result, function.doc.trim());
    let parameters = function.parameters.iter();
    let parameters: Vec<_> =
        parameters.map(|(name, sort)| json!({"name": name, "sort": sort.to_string()})).collect();
    (
        format!("{usage} -> {result}\n    {doc}\n"),
        json!({
            "name": function.name, "parameters": parameters, "result": result.to_string(), "doc": doc
        }),
    )
}
