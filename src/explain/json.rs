//! The report as JSON, for tools and for the page. docs/dumps.md describes the fields.

use serde_json::{Map, Value, json};

use super::{Avoided, Explanation, RuleUse, Step, counterparts::counterparts};
use crate::back::emit::Listing;
use crate::mlx::cost::Rates;

impl Explanation {
    pub(super) fn to_json(&self) -> Value {
        let (report, rules) = (&self.optimized.report, self.rule_uses());
        let step = |step: &Step| {
            json!({
                "rule": rules[step.rule].rule.name,
                "reversed": step.reversed,
                "line": step.line,
                "from": step.from,
                "to": step.to,
            })
        };
        json!({
            "name": self.source.0,
            "source": self.source.1,
            "target": self.options.target.to_string(),
            "caveat": self.caveat(),
            "speedup_if_finite": self.speedup_if_finite,
            "before": self.side(&self.written.to_string(), &self.before),
            "after": self.side(&self.optimized.program().to_string(), &self.after),
            "counterparts": counterparts(&self.before, &self.after),
            "steps": self.steps.iter().map(step).collect::<Vec<_>>(),
            "hazards": self.hazards.iter().map(hazard).collect::<Vec<_>>(),
            "search": {
                "stop": self.stop().0,
                "reason": self.stop().1,
                "passes": report.passes,
                "terms": report.terms,
                "rules": self.fired().iter().map(rule).collect::<Vec<_>>(),
            },
        })
    }

    fn side(&self, program: &str, listing: &Listing) -> Value {
        let object = |(key, number): (&str, f64)| (key.to_owned(), json!(number));
        let work = listing.work();
        let devices = Rates::of_devices(&self.options.target);
        let seconds = devices.map(|(device, rates)| (device, rates.seconds(&work)));
        json!({
            "kernels": work.kernels(),
            "bytes": work.bytes(),
            "seconds": seconds.map(object).collect::<Map<_, _>>(),
            "work": work.amounts().map(object).collect::<Map<_, _>>(),
            "program": program,
            "python": listing.python,
            "graph": listing.to_json(),
        })
    }
}

fn hazard(avoided: &Avoided) -> Value {
    json!({
        "hazard": avoided.hazard.name(),
        "summary": avoided.hazard.description().summary,
        "releases": avoided.hazard.show_releases(),
        "devices": avoided.hazard.show_devices(),
        "references": avoided.hazard.description().references,
        "before": avoided.before,
        "after": avoided.after,
        "outcome": avoided.outcome(),
        "lines": avoided.lines,
    })
}

fn rule(RuleUse { rule, work, used }: &RuleUse) -> Value {
    json!({
        "name": rule.name,
        "equation": rule.equation,
        "exact": rule.exact,
        "fired": work.fired,
        "terms_added": work.terms_added,
        "used": used,
    })
}
