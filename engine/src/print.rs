//! One page to one PDF. The renderer writes it, and nothing here reads it.

use contracts::{PageState, Presentation, Printout, Report};

use crate::render::{Finished, Product, is_complete};
use crate::{Engine, Error, Location, PageOptions, Render, Source};

/// The result of [`Engine::print`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Printed {
    /// The bytes of the file: at most 256 MiB.
    pub pdf: Vec<u8>,
    /// How many sheets it has.
    pub sheets: u32,
    /// The final URL, and its status. A page with an HTTP error status is still printed.
    pub location: Location,
    /// The title, the meta tags, and whether the page had settled when its time ran out.
    pub page: PageState,
    /// The page's console messages and problems, as in [`Rendered`](crate::Rendered::reports).
    pub reports: Vec<Report>,
    /// Whether the PDF ends at its limit of 2,000 sheets, before the page does.
    pub is_cut_off: bool,
}

impl Printed {
    /// Whether the page had settled, nothing is cut off, and no report tells of something missing.
    pub fn is_complete(&self) -> bool {
        !self.is_cut_off && is_complete(&self.page, &self.reports)
    }

    fn of(
        Finished { product, location, page, reports, is_cut_off }: Finished,
    ) -> Result<Self, Error> {
        let Product::Pdf { bytes, sheets } = product else {
            return Err(Error::Misbehaved("renderer", "a picture in place of a PDF"));
        };
        if !(1..=Printout::MAX_SHEETS).contains(&sheets) {
            return Err(Error::Misbehaved("renderer", "an impossible number of sheets"));
        }
        Ok(Self { pdf: bytes.map()?.to_vec(), sheets, location, page, reports, is_cut_off })
    }
}

impl Engine {
    /// Starts to print one page to PDF, with its styles for print. It takes its turn, is cancelled
    /// and fails as a [render](Self::render) does.
    ///
    /// ```no_run
    /// # fn print(engine: &engine::Engine) -> Result<(), Box<dyn std::error::Error>> {
    /// use engine::{PageOptions, Source};
    ///
    /// let options = PageOptions::default().paper("letter".parse()?);
    /// let printed = engine.print(Source::html("<h1>Invoice 7</h1>"), options).wait()?;
    /// std::fs::write("invoice.pdf", printed.pdf)?;
    /// # Ok(()) }
    /// ```
    ///
    /// The [paper](PageOptions::paper) takes the place of the viewport, so the options `size`,
    /// `full_page`, `scale`, `selector` and `transparent` are ignored.
    pub fn print(&self, source: impl Into<Source>, mut options: PageOptions) -> Render<Printed> {
        let Presentation { scale, selector, .. } = Presentation::default();
        options.presentation = Presentation { scale, selector, ..options.presentation };
        options.is_printed = true;
        self.start_render(source.into(), options, Printed::of)
    }
}
