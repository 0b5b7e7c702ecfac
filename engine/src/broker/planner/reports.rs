//! The reports that come with a render's picture. Their number is bounded: errors are kept in
//! preference to other reports, and those dropped are counted.

use contracts::Report;

#[derive(Default)]
pub(super) struct Reports {
    kept: Vec<Report>,
    omitted: u64,
}

impl Reports {
    pub(super) fn push(&mut self, report: Report, bound: usize) {
        if let Report::Omitted(count) = report {
            self.omitted = self.omitted.saturating_add(count);
            return;
        }
        self.kept.push(report);
        if self.kept.len() > bound {
            // Console messages are dropped first, so that the remaining reports still show whether
            // the picture is incomplete.
            let message = self.kept.iter().rposition(|report| !report.is_error());
            let console = || self.kept.iter().rposition(|it| matches!(it, Report::Console(..)));
            self.kept.remove(message.or_else(console).unwrap_or(bound));
            self.omitted = self.omitted.saturating_add(1);
        }
    }

    pub(super) fn take(&mut self) -> Vec<Report> {
        let Self { mut kept, omitted } = std::mem::take(self);
        kept.extend((omitted > 0).then_some(Report::Omitted(omitted)));
        kept
    }
}

#[cfg(test)]
mod tests {
    use contracts::Level;

    use super::*;

    #[test]
    fn errors_push_out_the_latest_messages_and_all_that_is_cut_is_counted() {
        let log = |text: &str| Report::Console(Level::Info, text.into());
        let error = |text: &str| Report::ScriptFailed(text.into());
        let (mut reports, omitted) = (Reports::default(), Report::Omitted);
        for report in [log("a"), log("b"), log("c"), error("d"), omitted(10), log("e")] {
            reports.push(report, 2);
        }
        assert_eq!(reports.take(), [log("a"), error("d"), omitted(13)]);
        ["a", "b", "c"].into_iter().for_each(|text| reports.push(error(text), 2));
        assert_eq!(reports.take(), [error("a"), error("b"), omitted(1)]);
        reports.push(Report::Console(Level::Error, "a".into()), 1);
        reports.push(error("b"), 1);
        assert_eq!(reports.take(), [error("b"), omitted(1)]);
    }
}
