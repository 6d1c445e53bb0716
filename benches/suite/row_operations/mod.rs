//! Row operations into results that are reused, set-up included, against the best rival on CSR.

mod checks;
mod pytorch;

use std::cell::RefCell;

use cunest::rows::{Order, Rows as RowsOf};
use cunest::{Arena, Columns, Device, DeviceLayout, Scratch, path};
use cunest_example_support::Result;
use fastrand::Rng;

use crate::gpu::Gpu;
use crate::harness::{Limit, Report, expect_equal};
use crate::rivals::{Csr, Rival, Rivals};
use crate::workloads::{CompactRow, Rows, Workloads};

const TABLE: &str = "Row operations, ms";

struct Contest<'c> {
    report: &'c mut Report,
    gpu: &'c Gpu,
    rivals: Rivals,
    scratch: RefCell<Scratch<Device>>,
    workload: &'static str,
}

pub fn run(report: &mut Report, workloads: &Workloads, gpu: &Gpu) -> Result<()> {
    let Some(rivals) = Rivals::build(gpu)? else { return Ok(()) };
    let scratch = RefCell::new(Scratch::new(Device::new(&gpu.stream)?));
    let [short, long, skewed] = workloads.large_rows();
    let workloads: [(&str, &Rows); 4] = [short, ("medium", workloads.medium()), long, skewed];
    pytorch::run(report, &workloads)?;
    let mut contest = Contest { report, gpu, rivals, scratch, workload: "" };
    for (workload, rows) in workloads {
        contest.workload = workload;
        let (arena, mut csr) = (contest.arena(rows)?, Csr::of(gpu, rows)?);
        contest.sums(rows, &arena, &mut csr)?;
        contest.sorts_and_filters(rows, &arena, &mut csr)?;
        contest.softmax_and_padding(rows, &arena)?;
    }
    contest.workload = short.0;
    contest.compact_sums(short.1)?;
    contest.workload = "32M into 1M";
    contest.grouping(32_000_000, 1_000_000)?;
    contest.workload = "1M into 256K";
    contest.grouping(1_000_000, 1 << 18)
}

impl Contest<'_> {
    fn arena<S: cunest::Source + ?Sized>(&self, value: &S) -> Result<Arena<S::Root, Device>> {
        Ok(Arena::build(self.scratch.borrow().memory().clone(), value)?)
    }

    /// Times `work`, and gives its result.
    fn time<U: DeviceLayout>(
        &mut self,
        contender: &'static str,
        work: impl Fn(&Scratch<Device>, &mut Arena<U, Device>) -> cunest::Result<()>,
    ) -> Result<(f64, Arena<U, Device>)> {
        let mut scratch = self.scratch.borrow_mut();
        let mut result: Arena<U, Device> = Arena::with_capacity(scratch.memory().clone(), 0)?;
        let ms: f64 = self.gpu.median_kernel_ms(|| {
            scratch.reset()?;
            Ok(work(&scratch, &mut result)?)
        })?;
        Ok((self.report.record(TABLE, contender, self.workload, ms), result))
    }

    /// The same for one operation on the rows of `arena`.
    fn time_rows<N: cunest::rows::Number, U: DeviceLayout>(
        &mut self,
        contender: &'static str,
        arena: &Arena<Vec<Vec<N>>, Device>,
        work: impl Fn(RowsOf<'_, N, Device, &mut Arena<U, Device>>) -> cunest::Result<()>,
    ) -> Result<(f64, Arena<U, Device>)> {
        self.time(contender, |scratch, result| {
            work(arena.rows(path!([]), scratch)?.write_to(result))
        })
    }

    /// The time of the fastest, each of which must give `wanted`.
    fn best(
        &mut self,
        rivals: &[(&'static str, Rival)],
        csr: &mut Csr,
        wanted: &[i32],
    ) -> Result<f64> {
        rivals.iter().try_fold(f64::INFINITY, |best, &(contender, rival)| {
            let (ms, found) = self.rivals.time(self.gpu, rival, csr, wanted.len())?;
            expect_equal(contender, self.workload, &found[..], wanted)?;
            Ok(best.min(self.report.record(TABLE, contender, self.workload, ms)))
        })
    }

    fn sums(&mut self, rows: &Rows, arena: &Arena<Rows, Device>, csr: &mut Csr) -> Result<()> {
        let (workload, sums): (&str, Vec<i32>) =
            (self.workload, rows.iter().map(|row| row.iter().sum()).collect());
        let total: i32 = sums.iter().fold(0, |total, &sum| total.wrapping_add(sum));
        self.best(&[("floor: read the values", Rival::ReadOnce)], csr, &[total])?;
        let (ours, result) = self.time_rows("`sum`", arena, |rows| rows.sum())?;
        expect_equal("sum", workload, &result.to_host()?, &sums)?;
        let rivals = [
            ("sum, a thread for each row", Rival::SumByThreads),
            ("sum, 8 lanes for each row", Rival::SumByEightLanes),
            ("sum, a warp for each row", Rival::SumByWarps),
            ("sum, CUB segmented", Rival::SegmentedSum),
        ];
        let filled = sums.iter().zip(rows).filter(|(_, row)| !row.is_empty()).map(|(&sum, _)| sum);
        let by_key: f64 =
            self.best(&[("sum, CUB by key", Rival::SumByKey)], csr, &Vec::from_iter(filled))?;
        let spmv: f64 = self.report.find(TABLE, pytorch::SPMV, workload).unwrap_or(f64::INFINITY);
        let theirs: f64 = self.best(&rivals, csr, &sums)?.min(by_key).min(spmv);
        let limit: f64 = if workload == "skewed" { 1.0 } else { 1.2 };
        self.report.target("Sum ÷ the best rival", workload, ours / theirs, Limit::AtMost(limit));

        let (ours, result) = self.time_rows("`running_sum`", arena, |rows| rows.running_sum())?;
        let theirs: f64 = self.best(
            &[("running sum, CUB by key", Rival::ScanByKey)],
            csr,
            &result.read_pool(path!([]))?,
        )?;
        self.report.target("Running sum ÷ CUB", workload, ours / theirs, Limit::AtMost(1.0));

        // The host no longer knows that these rows lie end to end.
        let mut lent: Arena<Rows, Device> = arena.try_clone()?;
        drop(lent.on_mut(&self.gpu.stream)?);
        let contender: &str = "`running_sum`, after a kernel";
        let (_, again) = self.time_rows(contender, &lent, |rows| rows.running_sum())?;
        expect_equal(
            contender,
            workload,
            again.read_pool(path!([]))?,
            result.read_pool(path!([]))?,
        )?;
        Ok(())
    }

    fn sorts_and_filters(
        &mut self,
        rows: &Rows,
        arena: &Arena<Rows, Device>,
        csr: &mut Csr,
    ) -> Result<()> {
        let workload: &str = self.workload;
        let (ours, result) =
            self.time_rows("`sort`", arena, |rows| rows.sort::<i32>(Order::Ascending))?;
        let sorted: Vec<i32> = result.read_pool(path!([]))?;
        let rivals = [
            ("sort, CUB segmented", Rival::SegmentedSort),
            ("sort, CUB radix with row numbers", Rival::RadixSort),
        ];
        let theirs: f64 = self.best(&rivals, csr, &sorted)?;
        let limit: f64 = match workload {
            "short" => 1.2,
            "medium" => 1.0 / 3.0,
            _ => 1.0 / 1.3,
        };
        self.report.target("Sort ÷ the best rival", workload, ours / theirs, Limit::AtMost(limit));

        let (_, places) =
            self.time_rows("`argsort`", arena, |rows| rows.argsort(Order::Ascending))?;
        expect_equal(
            "argsort",
            workload,
            &checks::at_places(rows, &places.read_pool(path!([]))?),
            &sorted,
        )?;

        let (ours, result) = self.time_rows("`top_k(8)`", arena, |rows| rows.top_k::<i32>(8))?;
        expect_equal(
            "top_k",
            workload,
            &result.read_pool(path!([]))?,
            &checks::greatest(rows, &sorted, 8),
        )?;
        let read: Option<f64> = self.report.find(TABLE, "floor: read the values", workload);
        if let (Some(read), "medium" | "long") = (read, workload) {
            self.report.target("Top 8 ÷ one read", workload, ours / read, Limit::AtMost(3.0));
        }

        let (ours, result) = self.time_rows("`filter`", arena, |rows| rows.filter::<i32>(1..))?;
        let theirs: f64 = self.best(
            &[("filter, CUB with no rows", Rival::Select)],
            csr,
            &result.read_pool(path!([]))?,
        )?;
        self.report.target("Filter ÷ a flat select", workload, ours / theirs, Limit::AtMost(2.5));
        Ok(())
    }

    fn softmax_and_padding(&mut self, rows: &Rows, arena: &Arena<Rows, Device>) -> Result<()> {
        let lengths: Vec<usize> = rows.iter().map(Vec::len).collect();
        let logit = |row: usize, logits: &mut [f32]| {
            logits.iter_mut().zip(&rows[row]).for_each(|(to, &from)| *to = checks::logit(from))
        };
        let columns = Columns::<Vec<Vec<f32>>>::new().lengths(path!([]), &lengths);
        let logits = self.arena(&columns.rows_with(path!([]), logit))?;
        let (ours, shares) = self.time_rows("`softmax`", &logits, |rows| rows.softmax())?;
        expect_equal(
            "softmax",
            self.workload,
            &checks::are_shares(rows, &shares.read_pool(path!([]))?),
            &true,
        )?;
        self.against_pytorch("PyTorch ÷ softmax", &pytorch::SOFTMAXES, ours, 8.0);
        // The matrix of `skewed` would have 8,000,000,000,000 cells.
        if self.workload != "skewed" {
            let width: usize = lengths.iter().copied().max().unwrap_or(0);
            let (ours, dense) = self.time_rows("`pad`", arena, |rows| rows.pad(width, -1))?;
            expect_equal(
                "pad",
                self.workload,
                &checks::is_padded(rows, &dense.to_host()?, width),
                &true,
            )?;
            self.against_pytorch("PyTorch ÷ pad", &[pytorch::PAD], ours, 5.0);
        }
        Ok(())
    }

    fn against_pytorch(&mut self, what: &'static str, rivals: &[&str], ours: f64, least: f64) {
        let times = rivals.iter().filter_map(|rival| self.report.find(TABLE, rival, self.workload));
        if let Some(theirs) = times.reduce(f64::min) {
            self.report.target(what, self.workload, theirs / ours, Limit::AtLeast(least));
        }
    }

    /// Shows what the size of a descriptor costs.
    fn compact_sums(&mut self, rows: &Rows) -> Result<()> {
        let compact = |row: &Vec<i32>| CompactRow { values: row.clone() };
        let arena = self.arena(&Vec::from_iter(rows.iter().map(compact)))?;
        let contender: &str = "`sum`, with `compact`";
        let (_, result) = self.time(contender, |scratch, result| {
            arena.rows(path!(CompactRow.values), scratch)?.write_to(result).sum()
        })?;
        let sums: Vec<i32> = rows.iter().map(|row| row.iter().sum()).collect();
        expect_equal(contender, self.workload, result.to_host()?, sums)
    }

    fn grouping(&mut self, count: i32, groups: usize) -> Result<()> {
        type Pair = (i32, i32);
        let mut rng = Rng::with_seed(13);
        let pairs: Vec<Pair> = (0..count).map(|value| (rng.i32(0..groups as i32), value)).collect();
        let (arena, (keys, values)): (_, (Vec<i32>, Vec<i32>)) =
            (self.arena(&pairs)?, pairs.into_iter().unzip());
        let (ours, result) = self.time("`group`", |scratch, result| {
            arena.rows(path!(Pair.0), scratch)?.write_to(result).group::<Pair>(groups)
        })?;
        let grouped: Vec<i32> = result.read_field(path!(<Vec<Pair>>[].1))?;

        let stream = &self.gpu.stream;
        let buffers = (stream.clone_htod(&keys)?, stream.clone_htod(&values)?);
        let (from_buffers, result) = self.time("`rebuild_grouped`", |scratch, result| {
            result.rebuild_grouped(groups, &buffers.0, &buffers.1, scratch)
        })?;
        expect_equal("rebuild_grouped", self.workload, &result.read_pool(path!([]))?, &grouped)?;

        let mut csr: Csr = Csr::new(self.gpu, [&values, &[0], &keys], groups)?;
        let rival = [("group, CUB radix sort with no offsets", Rival::SortPairs)];
        let theirs: f64 = self.best(&rival, &mut csr, &grouped)?;
        for (what, ms) in
            [("Group ÷ a radix sort", ours), ("The same from two buffers", from_buffers)]
        {
            self.report.target(what, self.workload, ms / theirs, Limit::AtMost(1.5));
        }
        Ok(())
    }
}
