//! `restride check`: the hazards that a word-for-word translation of a program would meet.

use std::path::PathBuf;

use annotate_snippets::Level;
use serde_json::json;

use super::failure::{Failure, Outcome, render};
use super::output::{self, Format};
use super::{source::Source, target::MachineArgs};
use crate::check::lint::{Finding, lint};
use crate::error::{Error, Span};
use crate::front::text::parse_as_written;
use crate::mlx::Description;

#[derive(clap::Args)]
pub(super) struct Args {
    /// The program, a .sexp file; `-` reads standard input
    file: PathBuf,

    #[command(flatten)]
    machine: MachineArgs,

    /// How to write the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
}

pub(super) fn run(args: &Args) -> Outcome {
    let (source, target) = (Source::read(&args.file)?, args.machine.target()?);
    let findings = parse_as_written(&source.text).and_then(|written| lint(&written, &target));
    let findings = findings.map_err(|error| source.blame(error))?;
    let name = &source.name;
    output::print(match args.format {
        Format::Text if findings.is_empty() => format!("{name}: no hazards with {target}\n"),
        Format::Text => findings.iter().map(|finding| as_text(finding, &source)).collect(),
        Format::Json => {
            let findings: Vec<_> =
                findings.iter().map(|each| as_json(each, &source.text)).collect();
            let report =
                json!({ "file": name, "target": target.to_string(), "findings": findings });
            format!("{report:#}\n")
        }
    })?;
    let count = match findings.len() {
        0 => return Ok(()),
        1 => "1 hazard".into(),
        count => format!("{count} hazards"),
    };
    Err(Failure::new(format!(
        "translated word for word, {name} meets {count} with {target}; `restride opt` writes safe code"
    )))
}

fn as_text(finding: &Finding, source: &Source) -> String {
    let Description { name, summary, references, safe_form, .. } = finding.hazard.description();
    let (releases, devices) = (finding.hazard.show_releases(), finding.hazard.show_devices());
    let mut notes = vec![Level::NOTE.message(format!("MLX: {releases}; on {devices}"))];
    if !references.is_empty() {
        notes.push(Level::NOTE.message(format!("see {}", references.join(", "))));
    }
    notes.push(Level::HELP.message(format!("the safe form: {safe_form}")));
    let fault = source.blame(Error::new(*summary).at(finding.span));
    let cause = finding.related.map(|(span, part)| source.blame(Error::new(part).at(span)));
    let mut groups = vec![fault.group(Level::ERROR, Some(name)).elements(notes)];
    groups.extend(cause.as_ref().map(|cause| cause.group(Level::NOTE, None)));
    render(&groups, &std::io::stdout()) + "\n\n"
}

fn as_json(finding: &Finding, text: &str) -> serde_json::Value {
    let hazard = finding.hazard;
    let related = |(span, part)| json!({ "message": part, "span": span_as_json(span, text) });
    json!({
        "hazard": hazard.name(),
        "summary": hazard.description().summary,
        "span": finding.span.map(|span| span_as_json(span, text)),
        "related": finding.related.map(related),
        "since": hazard.description().since.map(|version| version.to_string()),
        "fixed": hazard.description().fixed.map(|version| version.to_string()),
        "releases": hazard.show_releases(),
        "devices": hazard.show_devices(),
        "references": hazard.description().references,
        "safe_form": hazard.description().safe_form,
    })
}

fn span_as_json(span: Span, text: &str) -> serde_json::Value {
    let covered = text.get(span.start as usize..span.end as usize).unwrap_or_default();
    let (breaks, last) = (covered.matches('\n').count(), covered.rsplit('\n').next());
    let first_column = if breaks == 0 { span.column as usize } else { 1 };
    json!({
        "line": span.line,
        "column": span.column,
        "end_line": span.line as usize + breaks,
        "end_column": first_column + last.unwrap_or_default().chars().count(),
        "start": span.start,
        "end": span.end,
    })
}
