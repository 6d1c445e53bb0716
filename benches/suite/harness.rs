//! Takes timings, and prints them as Markdown tables.

use std::fmt;
use std::time::{Duration, Instant};

use cunest_example_support::Result;
use serde::Serialize;

const WARM_UPS: usize = 2;
const MIN_SAMPLES: usize = 3;
const MAX_SAMPLES: usize = 2001;
const SAMPLING_TIME: Duration = Duration::from_millis(200);

/// The median milliseconds of `run`, after a warm-up. What it returns is dropped off the clock.
pub fn median_ms<T>(mut run: impl FnMut() -> Result<T>) -> Result<f64> {
    median_of(|| {
        let start: Instant = Instant::now();
        let made: T = std::hint::black_box(run()?);
        let elapsed: Duration = start.elapsed();
        drop(made);
        Ok(elapsed.as_secs_f64() * 1e3)
    })
}

/// The median of what `sample` measures itself, after a warm-up.
pub fn median_of(mut sample: impl FnMut() -> Result<f64>) -> Result<f64> {
    let start: Instant = Instant::now();
    for _ in (0..WARM_UPS).take_while(|_| start.elapsed() < SAMPLING_TIME) {
        sample()?;
    }
    let (start, mut samples): (Instant, Vec<f64>) = (Instant::now(), Vec::new());
    while samples.len() < MIN_SAMPLES
        || (samples.len() < MAX_SAMPLES && start.elapsed() < SAMPLING_TIME)
    {
        samples.push(sample()?);
    }
    samples.sort_by(f64::total_cmp);
    Ok(samples[samples.len() / 2])
}

#[derive(Serialize)]
pub struct Figure {
    /// The table's title, with its unit.
    pub table: &'static str,
    pub contender: &'static str,
    pub workload: &'static str,
    pub value: f64,
}

#[derive(Clone, Copy, Serialize)]
pub enum Limit {
    AtMost(f64),
    AtLeast(f64),
}

#[derive(Serialize)]
struct Target {
    what: &'static str,
    workload: &'static str,
    value: f64,
    limit: Limit,
    met: bool,
}

#[derive(Serialize)]
pub struct Report {
    pub card: Option<String>,
    pub threads: usize,
    pub figures: Vec<Figure>,
    targets: Vec<Target>,
}

impl Report {
    pub fn new(card: Option<String>) -> Self {
        Self {
            card,
            threads: rayon::current_num_threads(),
            figures: Vec::new(),
            targets: Vec::new(),
        }
    }

    /// Notes `value` in one cell of a table, and gives it back.
    pub fn record(
        &mut self,
        table: &'static str,
        contender: &'static str,
        workload: &'static str,
        value: f64,
    ) -> f64 {
        eprintln!("{table}: {contender}, {workload}: {}", rounded(value));
        self.figures.push(Figure { table, contender, workload, value });
        value
    }

    pub fn target(&mut self, what: &'static str, workload: &'static str, value: f64, limit: Limit) {
        let met: bool = match limit {
            Limit::AtMost(most) => value <= most,
            Limit::AtLeast(least) => value >= least,
        };
        self.targets.push(Target { what, workload, value, limit, met });
    }

    pub fn find(&self, table: &str, contender: &str, workload: &str) -> Option<f64> {
        let is_it = |figure: &&Figure| {
            (figure.table, figure.contender, figure.workload) == (table, contender, workload)
        };
        self.figures.iter().find(is_it).map(|figure| figure.value)
    }

    fn write_table(&self, f: &mut fmt::Formatter<'_>, table: &str) -> fmt::Result {
        let figures = || self.figures.iter().filter(|figure| figure.table == table);
        let workloads: Vec<&str> = distinct(figures().map(|figure| figure.workload));
        writeln!(
            f,
            "\n| {table} | {} |\n|---|{}",
            workloads.join(" | "),
            "--:|".repeat(workloads.len())
        )?;
        for contender in distinct(figures().map(|figure| figure.contender)) {
            let cell = |workload: &&str| {
                self.find(table, contender, workload).map_or_else(String::new, rounded)
            };
            writeln!(
                f,
                "| {contender} | {} |",
                workloads.iter().map(cell).collect::<Vec<String>>().join(" | ")
            )?;
        }
        Ok(())
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    names.fold(Vec::new(), |mut seen, name| {
        seen.extend((!seen.contains(&name)).then_some(name));
        seen
    })
}

/// Three significant digits.
pub fn rounded(value: f64) -> String {
    let decimals: f64 =
        if value == 0.0 { 0.0 } else { (2.0 - value.abs().log10().floor()).max(0.0) };
    format!("{value:.*}", decimals as usize)
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}, {} threads", self.card.as_deref().unwrap_or("No GPU"), self.threads)?;
        for table in distinct(self.figures.iter().map(|figure| figure.table)) {
            self.write_table(f, table)?;
        }
        writeln!(f, "\n| Target | Measured (limit); bold is a miss |\n|---|---|")?;
        for what in distinct(self.targets.iter().map(|target| target.what)) {
            let cell = |Target { workload, value, limit, met, .. }: &Target| {
                let limit: String = match limit {
                    Limit::AtMost(most) => format!("≤ {most}"),
                    Limit::AtLeast(least) => format!("≥ {least}"),
                };
                let mark: &str = if *met { "" } else { "**" };
                format!("{workload} {mark}{}{mark} ({limit})", rounded(*value))
            };
            let cells: Vec<String> =
                self.targets.iter().filter(|target| target.what == what).map(cell).collect();
            writeln!(f, "| {what} | {} |", cells.join(", "))?;
        }
        Ok(())
    }
}

/// Fails the benchmark if a contender's result is wrong.
pub fn expect_equal<T: PartialEq>(
    contender: &str,
    workload: &str,
    found: T,
    expected: T,
) -> Result<()> {
    if found == expected {
        Ok(())
    } else {
        Err(format!("{contender} gave a wrong result on {workload}").into())
    }
}
