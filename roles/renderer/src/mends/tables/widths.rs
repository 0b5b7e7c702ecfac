//! How CSS Tables 3 shares a table's width out among its columns. This is arithmetic alone, in CSS
//! pixels, and no width here includes the spacing between columns.

/// Pixels that stand for "as wide as there is room for", as in Chromium.
const UNBOUNDED: f32 = 1e6;

/// What a cell or a column asks for.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    pub(super) min: f32,
    pub(super) max: f32,
    /// Whether `max` comes from a `width`, and not from content.
    pub(super) is_sized: bool,
    /// A percentage `width`, from 0 to 1.
    pub(super) share: Option<f32>,
}

impl Demand {
    /// A `width` outranks the content of other cells, as far as that can wrap.
    fn include(&mut self, other: Self) {
        self.min = self.min.max(other.min);
        let max = match (self.is_sized, other.is_sized) {
            (true, false) => self.max,
            (false, true) => other.max,
            _ => self.max.max(other.max),
        };
        self.max = max.max(self.min);
        self.is_sized |= other.is_sized;
        self.share = self.share.into_iter().chain(other.share).reduce(f32::max);
    }

    fn is_auto(&self) -> bool {
        self.share.is_none() && !self.is_sized
    }

    fn is_length(&self) -> bool {
        self.share.is_none() && self.is_sized
    }
}

/// A cell's demand on the columns that it spans.
pub(super) struct Claim {
    pub(super) columns: std::ops::Range<usize>,
    pub(super) demand: Demand,
}

pub(super) struct Columns {
    demands: Vec<Demand>,
    is_fixed: bool,
}

impl Columns {
    /// Automatic layout, from what the `<col>`s and all cells ask for.
    pub(super) fn automatic(mut demands: Vec<Demand>, mut claims: Vec<Claim>) -> Self {
        claims.sort_by_key(|claim| claim.columns.len());
        for Claim { columns, demand } in claims {
            match &mut demands[columns] {
                [column] => column.include(demand),
                columns => spread(demand, columns),
            }
        }
        let mut left = 1.0;
        for share in demands.iter_mut().filter_map(|it| it.share.as_mut()) {
            *share = share.min(left);
            left -= *share;
        }
        Self { demands, is_fixed: false }
    }

    /// Fixed layout, from the widths of the `<col>`s and of the first row's cells.
    pub(super) fn fixed(mut demands: Vec<Demand>, claims: Vec<Claim>) -> Self {
        for Claim { columns, demand } in claims {
            let span = columns.len() as f32;
            for column in demands[columns].iter_mut().filter(|it| it.is_auto()) {
                let share = demand.share.map(|share| share / span);
                *column = Demand { max: demand.max / span, share, ..demand };
            }
        }
        for column in &mut demands {
            column.min = if column.is_length() { column.max } else { 0.0 };
        }
        Self { demands, is_fixed: true }
    }

    pub(super) fn minima(&self) -> impl ExactSizeIterator<Item = f32> {
        self.demands.iter().map(|it| it.min)
    }

    /// The width at which nothing wraps.
    pub(super) fn max(&self) -> f32 {
        if self.is_fixed { UNBOUNDED } else { self.demands.iter().map(|it| it.max).sum() }
    }

    /// The width at which nothing wraps, and each percentage is met too.
    pub(super) fn max_with_shares(&self) -> f32 {
        let whole = |part: f32, share: f32| {
            if part > 0.0 { (part / share.max(0.0)).min(UNBOUNDED) } else { 0.0 }
        };
        let shares = self.demands.iter().filter_map(|it| Some((it.max, it.share?)));
        let rest = self.demands.iter().filter(|it| it.share.is_none()).map(|it| it.max).sum();
        let left = 1.0 - shares.clone().map(|(_, share)| share).sum::<f32>();
        let wholes = shares.filter(|&(_, share)| share > 0.0).map(|(max, share)| whole(max, share));
        wholes.fold(whole(rest, left).max(self.max()), f32::max)
    }

    /// The width of each column, where they have `total` between them.
    pub(super) fn widths(&self, total: f32) -> Vec<f32> {
        let share_out = if self.is_fixed { share_out_fixed } else { share_out };
        share_out(&self.demands, total)
    }
}

/// Widens `columns` until they hold a cell that spans them.
fn spread(cell: Demand, columns: &mut [Demand]) {
    let surplus = cell.share.unwrap_or(0.0) - columns.iter().filter_map(|it| it.share).sum::<f32>();
    if surplus > 0.0 {
        let mut shares = vec![0.0; columns.len()];
        let _ = grow(&mut shares, columns, surplus, |it| it.share.is_none().then_some(it.max));
        for (column, share) in columns.iter_mut().zip(shares) {
            column.share.get_or_insert(share);
        }
    }
    let (minima, maxima) = (share_out(columns, cell.min), share_out(columns, cell.max));
    for ((column, min), max) in columns.iter_mut().zip(minima).zip(maxima) {
        column.min = column.min.max(min);
        column.max = column.max.max(max).max(column.min);
    }
}

/// Columns start at their minima. Those with a percentage grow first, then those with a length, and
/// then the others.
fn share_out(columns: &[Demand], total: f32) -> Vec<f32> {
    let stages: [fn(&Demand) -> bool; 3] = [|_| false, |it| it.is_sized, |_| true];
    let mut widths = Vec::from_iter(columns.iter().map(|it| it.min));
    for is_at_max in stages {
        let goals = Vec::from_iter(columns.iter().map(|it| match it.share {
            Some(share) => it.min.max(share * total),
            None if is_at_max(it) => it.max,
            None => it.min,
        }));
        let (reached, wanted) = (widths.iter().sum::<f32>(), goals.iter().sum::<f32>());
        if wanted > reached {
            let progress = ((total - reached) / (wanted - reached)).clamp(0.0, 1.0);
            for (width, goal) in widths.iter_mut().zip(goals) {
                *width += (goal - *width) * progress;
            }
        }
    }
    give_out_rest(&mut widths, columns, total, |it| it.max);
    widths
}

/// Lengths are met first, then percentages as far as there is room. With a percentage, `max` is the
/// cell's padding.
fn share_out_fixed(columns: &[Demand], total: f32) -> Vec<f32> {
    let wanted = |it: &Demand| it.share.map(|share| share * total + it.max);
    let mut widths = Vec::from_iter(columns.iter().map(|it| it.min));
    let room = (total - widths.iter().sum::<f32>()).max(0.0);
    let _ = grow(&mut widths, columns, room.min(columns.iter().filter_map(wanted).sum()), wanted);
    give_out_rest(&mut widths, columns, total, |_| 1.0);
    widths
}

/// What is left of `total` goes to the columns with no `width`, or else to those with a length, or
/// else to those with a percentage.
fn give_out_rest(widths: &mut [f32], columns: &[Demand], total: f32, weight: fn(&Demand) -> f32) {
    let rest = (total - widths.iter().sum::<f32>()).max(0.0);
    let _ = grow(widths, columns, rest, |it| it.is_auto().then(|| weight(it)))
        || grow(widths, columns, rest, |it| it.is_length().then_some(it.max))
        || grow(widths, columns, rest, |it| it.share);
}

/// Adds `amount` to the columns that have a weight: in proportion, or equally if all weigh nothing.
/// Says whether any has one.
fn grow(
    widths: &mut [f32],
    columns: &[Demand],
    amount: f32,
    weight: impl Fn(&Demand) -> Option<f32>,
) -> bool {
    let weights = || columns.iter().filter_map(&weight);
    let (count, sum) = (weights().count(), weights().sum::<f32>());
    for (width, column) in widths.iter_mut().zip(columns) {
        if let Some(weight) = weight(column) {
            *width += amount * if sum > 0.0 { weight / sum } else { 1.0 / count as f32 };
        }
    }
    count > 0
}
