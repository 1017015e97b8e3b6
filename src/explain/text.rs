//! The report for a terminal.

use std::fmt::{self, Formatter};

use rustc_hash::FxHashMap;

use super::Explanation;
use crate::front::text::reader::clipped;
use crate::mlx::cost::Rates;

/// The most source lines that are listed for one hazard.
const MAX_LINES: usize = 8;

/// The report on a program with more ops than this has only counts.
const FOLD_ABOVE: usize = 200;

impl fmt::Display for Explanation {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, for {}", clipped(&self.source.0, usize::MAX), self.options.target)?;
        self.write_cost(f)?;
        if self.before.ops.len() > FOLD_ABOVE {
            return self.write_folded(f);
        }
        for (title, program) in [("Before", &self.written), ("After", self.optimized.program())] {
            writeln!(f, "\n{title}")?;
            program.to_string().lines().try_for_each(|line| writeln!(f, "  {line}"))?;
        }
        self.write_steps(f)?;
        self.write_kernels(f)?;
        self.write_hazards(f)?;
        self.write_search(f)
    }
}

impl Explanation {
    fn write_folded(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\nOps: {} before, and {} after.",
            self.before.ops.len(),
            self.after.ops.len()
        )?;
        if self.options.kernels {
            let (launches, distinct) = (self.after.kernels.len(), self.optimized.kernels().len());
            writeln!(f, "Generated kernels: {launches}, with {distinct} different sources.")?;
        }
        writeln!(f, "\nRewrites: {}", self.steps.len())?;
        let mut uses = self.rule_uses();
        uses.sort_by_key(|each| std::cmp::Reverse(each.used));
        for each in uses.iter().take_while(|each| each.used > 0) {
            writeln!(f, "  {:6}  {}", each.used, each.rule.name)?;
        }
        self.write_hazards(f)?;
        writeln!(f, "\nSearch\n  {}", self.stop().1)?;
        writeln!(
            f,
            "\nThe programs, each rewrite and the kernels' source are in the page and the JSON."
        )
    }

    fn write_steps(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.steps.is_empty() {
            return writeln!(f, "\nRewrites\n  None: no form that the search found is cheaper.");
        }
        writeln!(f, "\nRewrites")?;
        let (rules, width) = (self.rule_uses(), self.steps.len().to_string().len());
        for (number, step) in (1..).zip(&self.steps) {
            let reversed = if step.reversed { ", right to left" } else { "" };
            let line = step.line.map(|line| format!(", line {line}")).unwrap_or_default();
            writeln!(f, "  {number:width$}. {}{reversed}{line}", rules[step.rule].rule.name)?;
            writeln!(f, "  {:width$}     {}\n  {0:width$}  => {}", "", step.from, step.to)?;
        }
        writeln!(f, "\nTheir rules")?;
        for rule in rules.iter().filter(|each| each.used > 0).map(|each| each.rule) {
            let inexact = if rule.exact { "" } else { " (not bit for bit)" };
            writeln!(f, "  {}{inexact}\n    {}", rule.name, clipped(&rule.equation, usize::MAX))?;
        }
        Ok(())
    }

    fn write_kernels(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if !self.options.kernels {
            return Ok(());
        }
        writeln!(f, "\nGenerated kernels")?;
        let listing = &self.after;
        if listing.kernels.is_empty() {
            writeln!(f, "  None: MLX's own ops run all of it.")?;
        }
        let mut first_uses = FxHashMap::default();
        for (number, listed) in (1..).zip(&listing.kernels) {
            let task = &listing.tasks[listed.task];
            let (ops, operands) = (task.members.len(), task.operands.len());
            writeln!(f, "  {number}. Ops: {ops}. Arrays read: {operands}.")?;
            for (op, reason) in &listed.endings {
                let (label, ty) = (listing.label(&listing.ops[*op]), &listing.ops[*op].ty);
                writeln!(
                    f,
                    "     It stores %{op}, {label}, {ty}. {}",
                    clipped(reason, usize::MAX)
                )?;
            }
            match *first_uses.entry(listed.kernel.name()).or_insert(number) {
                first if first < number => writeln!(f, "     Its source is that of {first}.")?,
                _ => listed
                    .kernel
                    .listing()
                    .lines()
                    .try_for_each(|line| writeln!(f, "     | {line}"))?,
            }
        }
        Ok(())
    }

    fn write_hazards(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "\nHazards avoided")?;
        if self.hazards.is_empty() {
            writeln!(f, "  None needs a workaround.")?;
        }
        for avoided in &self.hazards {
            let hazard = avoided.hazard;
            let mut lines: Vec<_> =
                avoided.lines.iter().take(MAX_LINES).map(u32::to_string).collect();
            lines.extend((avoided.lines.len() > MAX_LINES).then(|| "...".into()));
            let place = match lines.len() {
                0 => String::new(),
                1 => format!(" (line {})", lines[0]),
                _ => format!(" (lines {})", lines.join(", ")),
            };
            writeln!(
                f,
                "  {}: {}{place}\n    {}",
                hazard.name(),
                avoided.outcome(),
                hazard.description().summary
            )?;
            let mut facts = vec![hazard.show_releases(), hazard.show_devices()];
            facts.extend(
                (!hazard.description().references.is_empty())
                    .then(|| hazard.description().references.join(", ")),
            );
            writeln!(f, "    {}", facts.join("; "))?;
        }
        Ok(())
    }

    fn write_search(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (report, fired) = (&self.optimized.report, self.fired());
        writeln!(f, "\nSearch\n  {}", self.stop().1)?;
        writeln!(f, "  Terms: {}. Passes: {}.", report.terms, report.passes)?;
        let Some(width) = fired.iter().map(|each| each.rule.name.len()).max() else {
            return Ok(());
        };
        writeln!(f, "  {:width$}  fired  terms added  used", "rule")?;
        fired.iter().try_for_each(|each| {
            let (name, work) = (&each.rule.name, each.work);
            writeln!(
                f,
                "  {name:width$}  {:5}  {:11}  {:4}",
                work.fired, work.terms_added, each.used
            )
        })
    }

    fn write_cost(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f)?;
        let works = [self.before.work(), self.after.work()];
        let mut row = |title: &str, [before, after]: [String; 2]| {
            writeln!(f, "{title:16}{before:>10}{after:>10}")
        };
        row("Cost", ["before".into(), "after".into()])?;
        row("  kernels", works.map(|work| work.kernels().to_string()))?;
        row(
            "  bytes moved",
            works.map(|work| scaled(work.bytes(), &["B", "kB", "MB", "GB", "TB"])),
        )?;
        for (device, rates) in Rates::of_devices(&self.options.target) {
            let time = |work| scaled(rates.seconds(&work) * 1e9, &["ns", "µs", "ms", "s"]);
            row(&format!("  time on a {device}"), works.map(time))?;
        }
        writeln!(f, "  {}", self.caveat())
    }
}

/// Three digits of an amount. Each unit is a thousand of the one before.
fn scaled(mut amount: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while amount >= 999.5 && unit + 1 < units.len() {
        (amount, unit) = (amount / 1000.0, unit + 1);
    }
    let decimals =
        if unit == 0 { 0 } else { usize::from(amount < 99.95) + usize::from(amount < 9.995) };
    format!("{amount:.decimals$} {}", units[unit])
}
