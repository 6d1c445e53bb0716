//! The README's chart: upload times, with a panel and a scale for each workload.

use crate::harness::{Report, rounded};
use crate::upload::{CUNEST, TABLE};

const WORKLOADS: [&str; 5] = ["forum", "short", "long", "skewed", "deep"];
/// Each contender with its label and colour.
const BARS: [(&str, &str, &str); 6] = [
    ("fresh CSR", "fresh CSR", "#9aa5b1"),
    ("rkyv", "rkyv", "#9aa5b1"),
    ("tuned CSR", "tuned CSR", "#9aa5b1"),
    ("parallel CSR", "parallel CSR", "#9aa5b1"),
    (CUNEST, "cunest", "#1f7a4d"),
    ("floor: one pinned copy", "one bare copy", "#d5dae0"),
];
const LABEL_WIDTH: usize = 105;
const PANEL_WIDTH: usize = 155;
const LONGEST_BAR: f64 = 105.0;
const ROW_HEIGHT: usize = 24;
const TOP: usize = 62;

/// `None` if the upload section did not run.
pub fn draw(report: &Report) -> Option<String> {
    let text = |x: f64, y: usize, style: &str, words: &str| {
        format!("<text x=\"{x:.1}\" y=\"{y}\" {style}>{words}</text>\n")
    };
    let (width, height) =
        (LABEL_WIDTH + PANEL_WIDTH * WORKLOADS.len(), TOP + ROW_HEIGHT * BARS.len() + 8);
    let title: String = format!(
        "Nested value to GPU, in milliseconds; shorter is better ({}, {} threads)",
        report.card.as_ref()?,
        report.threads
    );
    let mut svg: String = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width}\" height=\"{height}\" font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2933\">\n\
         <rect width=\"100%\" height=\"100%\" fill=\"white\"/>\n{}",
        text(8.0, 22, "font-size=\"14\"", &title)
    );
    for (row, (_, label, _)) in BARS.iter().enumerate() {
        svg += &text(
            LABEL_WIDTH as f64 - 8.0,
            TOP + row * ROW_HEIGHT + 14,
            "text-anchor=\"end\"",
            label,
        );
    }
    for (panel, workload) in WORKLOADS.iter().enumerate() {
        let times: Vec<f64> = BARS
            .iter()
            .map(|(contender, ..)| report.find(TABLE, contender, workload))
            .collect::<Option<_>>()?;
        let (left, slowest) =
            ((LABEL_WIDTH + panel * PANEL_WIDTH) as f64, times.iter().copied().fold(0.0, f64::max));
        svg += &text(left, TOP - 10, "font-weight=\"bold\"", workload);
        for (row, (time, (.., colour))) in times.iter().zip(BARS).enumerate() {
            let (length, top) = (LONGEST_BAR * time / slowest, TOP + row * ROW_HEIGHT);
            svg += &format!(
                "<rect x=\"{left}\" y=\"{top}\" width=\"{length:.1}\" height=\"18\" fill=\"{colour}\"/>\n"
            );
            svg += &text(left + length + 4.0, top + 14, "", &rounded(*time));
        }
    }
    Some(svg + "</svg>\n")
}
