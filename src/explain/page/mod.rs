//! The report as one page. Its script draws the JSON report, and puts text only into text nodes.

use serde_json::Value;

const STYLE: &str = include_str!("page.css");
const SCRIPTS: [&str; 6] = [
    include_str!("dom.js"),
    include_str!("layout.js"),
    include_str!("fold.js"),
    include_str!("draw.js"),
    include_str!("details.js"),
    include_str!("report.js"),
];

pub(super) fn render(report: &Value) -> String {
    // Without a `<`, nothing in the data can end its element.
    let data = report.to_string().replace('<', "\\u003c");
    format!(include_str!("page.html"), style = STYLE, script = SCRIPTS.concat(), data = data)
}
