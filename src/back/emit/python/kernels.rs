//! What a module with generated kernels has beyond a plain one.

use super::helpers::Helper;
use super::{Writer, literals};
use crate::back::plan::Recipe;
use crate::kernel::{Dialect, Kernel};

impl Writer<'_> {
    /// Builds the kernels, or hands the call to the function that has to take it.
    pub(super) fn find_kernels(&mut self) {
        let Some(recipe) = &self.plan.recipe else { return };
        if recipe.program.calls_host() {
            self.helpers.insert(Helper::Host);
        }
        let arguments = self.parameters.join(", ");
        if self.plan.kernels.is_empty() {
            self.line(format!("if _specialized := _SOURCE.specialized({arguments}):"));
            self.line(format!("    return _specialized({arguments})"));
        } else {
            self.line("if not (_kernel := _SOURCE.build(_KERNELS)):".into());
            self.line(format!("    return _SOURCE.without_kernels({arguments})"));
        }
    }

    /// The definitions of `_SOURCE` and `_KERNELS`.
    pub(super) fn kernel_tables(&mut self) -> String {
        let Some(recipe) = &self.plan.recipe else { return String::new() };
        let mut text = self.source(recipe);
        if !self.plan.kernels.is_empty() {
            let kernels: String = self.plan.kernels.iter().map(|each| self.kernel(each)).collect();
            text += &format!("\n_KERNELS = [\n{kernels}]\n");
        }
        text + "\n"
    }

    fn source(&self, recipe: &Recipe) -> String {
        let target = &self.plan.target;
        let text = recipe.program.verbatim();
        let lines = text.split_terminator('\n').map(literals::string);
        let lines: String = lines.map(|line| format!("        {line},\n")).collect();
        let host = if recipe.program.calls_host() { "HOST" } else { "{}" };
        let avoided = target.avoided().into_iter().map(|name| literals::string(&name));
        let options = [
            target.only_version().map(|version| format!("mlx=\"{version}\"")),
            target.only_device().map(|device| format!("device=\"{device}\"")),
            Some(format!("avoid=[{}]", avoided.collect::<Vec<_>>().join(", "))),
            Some(format!("exact={}", if recipe.exact { "True" } else { "False" })),
            recipe.assume_finite.then(|| "assume_finite=True".into()),
            Some(format!("budget={}", recipe.budget)),
            (!recipe.rules.is_empty())
                .then(|| format!("rules={}", literals::string(&recipe.rules))),
        ];
        let options: String =
            options.iter().flatten().map(|each| format!("    {each},\n")).collect();
        format!("_SOURCE = _kernels.Source(\n    [\n{lines}    ],\n    {host},\n{options})\n")
    }

    /// A kernel's source has none of the user's text, and so can stand as it is.
    fn kernel(&mut self, kernel: &Kernel) -> String {
        let Kernel { name, source, body, dialect, results, launch, needs_zeros, .. } = kernel;
        let results = results
            .iter()
            .map(|ty| format!("({}, {})", self.shape(&ty.shape), literals::dtype(ty.dtype)));
        let body = format!("        body=r\"\"\"{body}\"\"\",\n");
        format!(
            "    _kernels.Kernel(\n        \"{name}\",\n        r\"\"\"{source}\"\"\",\n        \
             results=[{}],\n        blocks={},\n        threads={},\n{}{}    ),\n",
            results.collect::<Vec<_>>().join(", "),
            launch.blocks,
            launch.threads,
            if *needs_zeros { "        needs_zeros=True,\n" } else { "" },
            if *dialect == Dialect::Metal { &body } else { "" },
        )
    }
}
