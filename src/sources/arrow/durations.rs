//! A column of durations as `std::time::Duration`, which has no unit to agree on.

use arrow_schema::{DataType, TimeUnit};

use super::bind::{Binder, Destination};
use super::check::{self, Check, Checked};
use super::leaves::Computed;
use super::named::Named;
use super::numbers::{Reader, stored_integers};
use crate::schema::{Kind, Limit};

const NANOSECONDS_IN_A_SECOND: i128 = 1_000_000_000;

impl<'v> Binder<'v> {
    /// `None` unless both the column and the type at `to` are durations.
    pub fn duration(&self, column: &Named<'v>, to: Destination) -> Option<Checked<'v>> {
        let DataType::Duration(unit) = column.array.data_type() else { return None };
        let [secs, nanos] = self.fields_of(to)[..] else { return None };
        let Kind::Limited(_, Limit::Nanoseconds) = self.kind(to.at(nanos)) else { return None };
        let in_a_second: i128 = match unit {
            TimeUnit::Second => 1,
            TimeUnit::Millisecond => 1_000,
            TimeUnit::Microsecond => 1_000_000,
            TimeUnit::Nanosecond => NANOSECONDS_IN_A_SECOND,
        };
        let ticks: Reader<'v, i128> = stored_integers(column.array)?;
        let (whole, rest): (Reader<'v, i128>, Reader<'v, i128>) = (ticks.clone(), ticks.clone());
        let not_negative: Check<'v> = check::each(&column.name, move |index| {
            (ticks(index) < 0).then(|| format!("{} does not fit in `Duration`", ticks(index)))
        });
        let tick: i128 = NANOSECONDS_IN_A_SECOND / in_a_second;
        let whole = Computed { width: 8, value: move |index| whole(index) / in_a_second };
        let rest = Computed { width: 4, value: move |index| rest(index) % in_a_second * tick };
        Some(
            self.join([
                (secs, Checked::new(whole, not_negative)),
                (nanos, Checked::new(rest, None)),
            ]),
        )
    }
}
