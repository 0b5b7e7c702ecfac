//! A page that becomes a PDF: it is laid out for its paper, and printed once it has settled.

use std::error::Error;
use std::rc::Rc;

use blitz_dom::local_name;
use contracts::{ContentType, Presentation, Printout, Progress, Size};
use ipc_core::capability::SealedBytes;
use markup::guard::MAX_DEPTH;
use markup::{Content, Source};
use peniko::kurbo::Rect;

use super::frame::{self, HtmlFrame, HtmlFrameId, viewport};
use super::page_rules;
use super::sheets::Css;
use super::stationery::{self, Kind, Stationery};
use super::{Page, Stale};
use crate::fonts::Needs;
use crate::print::boxes::is_right_to_left;
use crate::print::dealing::Press;
use crate::print::flow::Flow;
use crate::print::marks::Mark;
use crate::print::pdf::{self, About};
use crate::print::sheets::{Fit, Sheet};
use crate::print::transcript::Transcript;
use crate::print::{breaks, links, losses};

/// How many times as wide as its paper a page is laid out at most, as in Chromium.
const MAX_SHRINK: f64 = 1.5;

/// How often a settled page is fitted to its paper anew. Each can depend on the other without end.
const MAX_REFITS: u8 = 4;

pub(super) struct Printing {
    /// An empty document on the default paper, which answers media queries.
    blank: HtmlFrame,
    /// The `@page` rules, after one with what they inherit.
    rules: Vec<Css>,
    /// `None` if the page has no such rule.
    sample: Option<HtmlFrame>,
    stationery: Stationery,
    /// The page's pixels for each of the sheet's. Over 1, it is shrunk to fit.
    widening: f64,
    refits: u8,
}

/// The viewport of a page that is printed, until its `@page` rules are known.
pub(super) fn default_viewport(presentation: &Presentation) -> Size {
    let plain = Stationery::plain(presentation.paper.unwrap_or_default());
    whole_pixels(plain.viewport().size())
}

/// A box as high as the viewport has to fit on a sheet.
fn whole_pixels(size: peniko::kurbo::Size) -> Size {
    let row = Size::new((size.width.round() as u32).clamp(1, Size::MAX_SIDE), 1);
    row.expect("one row is within the limits").grown_to(size.height as u32)
}

impl Page {
    pub(super) fn begin_printing(&mut self) {
        self.printing = Some(Box::new(Printing {
            blank: self.empty_frame(),
            rules: Vec::new(),
            sample: None,
            stationery: Stationery::plain(self.view.presentation.paper.unwrap_or_default()),
            widening: 1.0,
            refits: 0,
        }));
    }

    fn empty_frame(&self) -> HtmlFrame {
        let url = self.top().url.clone();
        HtmlFrame::new(HtmlFrameId::STATIONERY, url, MAX_DEPTH, &self.view, &self.fonts.borrow())
    }

    /// Makes the viewport what `@page` leaves of the paper, and says whether that has changed it.
    pub(super) fn fit_to_paper(&mut self) -> bool {
        let Some(mut printing) = self.printing.take() else { return false };
        let mut rules = self.read_page_rules(&printing);
        if !rules.is_empty() {
            rules.insert(
                0,
                (stationery::inherited(&self.top().document.borrow()), self.top().url.clone()),
            );
        }
        if rules != printing.rules {
            let text = String::from_iter(rules.iter().map(|it| &*it.0));
            let (markup, chosen) =
                (printing.stationery.sample(&text), self.view.presentation.paper);
            printing.sample = (!rules.is_empty()).then(|| self.styled_stationery(&markup, &rules));
            printing.stationery = match &printing.sample {
                Some(sample) => Stationery::read(&sample.document.borrow(), chosen),
                None => Stationery::plain(chosen.unwrap_or_default()),
            };
            printing.rules = rules;
        }
        if let Some(sample) = &mut printing.sample {
            self.lay_out_stationery(sample);
        }
        let size = whole_pixels(printing.stationery.viewport().size() * printing.widening);
        let has_changed = std::mem::replace(&mut self.view.viewport, size) != size;
        if has_changed {
            self.top().document.borrow_mut().set_viewport(viewport(&self.view));
            self.read_page_rules(&printing);
            self.announce_layout();
            self.invalidate(Stale::Layout);
        }
        self.printing = Some(printing);
        has_changed
    }

    fn read_page_rules(&self, printing: &Printing) -> Vec<Css> {
        let (page, blank) = (&self.top().document, &printing.blank.document);
        page_rules::read(&mut page.borrow_mut(), blank.borrow_mut().stylist_device())
    }

    /// Call it when the page has settled. A page that is too wide for its paper is laid out again,
    /// wider, to be printed smaller.
    pub(crate) fn shrink_to_fit(&mut self) {
        let Some(printing) = self.printing.as_ref().filter(|it| it.refits < MAX_REFITS) else {
            return;
        };
        let (width, room) = (self.content_width(), printing.stationery.viewport().width());
        if printing.widening == 1.0 && width > room + 2.0 {
            self.printing.iter_mut().for_each(|it| it.widening = (width / room).min(MAX_SHRINK));
        }
        if self.fit_to_paper() {
            self.printing.iter_mut().for_each(|it| it.refits += 1);
        }
    }

    /// With what overflows on the side that lines run towards.
    fn content_width(&self) -> f64 {
        let document = self.top().document.borrow();
        let root = document.try_root_element().filter(|_| is_right_to_left(&document));
        let viewport = f64::from(self.view.viewport.width());
        root.map_or(self.extent().0.into(), |it| viewport - it.scrollable_overflow().x0)
    }

    fn styled_stationery(&mut self, markup: &str, rules: &[Css]) -> HtmlFrame {
        let mut frame = self.empty_frame();
        frame.document.borrow_mut().add_user_agent_stylesheet(stationery::DEFAULTS.clone());
        let (bytes, content_type) = (markup.as_bytes(), &ContentType::default());
        let source = Source {
            bytes,
            content_type,
            content: Content::Html,
            scripts: false,
            depth: MAX_DEPTH,
        };
        markup::parse(&mut frame.document.borrow_mut(), &source);
        frame.add_css(rules, &mut self.outbox);
        let needs = Needs::restyled(&frame.document, 0.0);
        self.fonts.borrow_mut().supply(&needs);
        if let Some(top) = self.frames.get_mut(&HtmlFrameId::TOP) {
            top.find_fonts(&needs, &mut self.outbox);
        }
        frame
    }

    /// Asks for its images, and puts in those that have come.
    fn lay_out_stationery(&mut self, frame: &mut HtmlFrame) {
        let (scale, pictures, outbox) =
            (self.view.presentation.scale, &mut self.pictures, &mut self.outbox);
        frame::resolve(&frame.document, &frame.clock);
        if frame.find_generated_images(pictures, outbox) {
            frame::resolve(&frame.document, &frame.clock);
        }
        frame.fit_images(scale, pictures, outbox);
        frame.find_backgrounds(scale, pictures, outbox);
    }

    pub(crate) fn print(
        &mut self,
        progress: Progress,
    ) -> Result<Printout, Box<dyn Error + Send + Sync>> {
        let printing = self.printing.take().ok_or("it is not laid out for print")?;
        let Printing { rules, sample, stationery, widening, .. } = *printing;
        let fit = Fit {
            paper: stationery.size(),
            viewport: stationery.viewport(),
            scale: 1.0 / widening,
        };
        let document = Rc::clone(&self.top().document);
        losses::find(&document.borrow(), fit.paper_in_page(), &mut self.gaps);
        let flow = Flow::of(&document.borrow(), &mut self.gaps);
        let room = |index| stationery.area(index).height() * widening;
        let slices = breaks::slices(&flow, room, &mut self.gaps);
        let is_cut_off = slices.last().is_some_and(|it| !it.is_last());
        stationery.gaps(slices.len()).for_each(|what| self.gaps.add(what));

        let margins = sample.map(|sample| {
            self.gaps.search(&sample.document.borrow(), Rect::new(0.0, 0.0, f64::MAX, f64::MAX));
            let kinds = slices
                .iter()
                .enumerate()
                .map(|(index, it)| Kind { index, is_blank: it.is_blank() });
            let mut frame =
                self.styled_stationery(&stationery.markup(&Vec::from_iter(kinds)), &rules);
            self.lay_out_stationery(&mut frame);
            frame
        });
        let mut transcript = Transcript::default();
        self.frames.values().chain(&margins).for_each(|it| transcript.read(&it.document.borrow()));

        let sheets = slices
            .into_iter()
            .enumerate()
            .map(|(index, it)| Sheet::new(it, stationery.area(index), fit));
        let (mut sheets, page, url) =
            (Vec::from_iter(sheets), self.state(progress), self.top().url.clone());
        let mut press = Press { pictures: &mut self.pictures, gaps: &mut self.gaps, transcript };
        let links =
            |document: &_| links::find(document, &url).into_iter().map(Mark::link).collect();
        press.deal(&mut document.borrow_mut(), &mut sheets, links);
        if let Some(margins) = margins {
            let mut under = Sheet::stacked(sheets.len(), stationery.pitch());
            press.deal(&mut margins.document.borrow_mut(), &mut under, |_| Vec::new());
            sheets.iter_mut().zip(under).for_each(|(sheet, under)| sheet.put_on(under));
        }

        let document = document.borrow();
        let language = document.try_root_element().and_then(|it| it.attr(local_name!("lang")));
        let (title, language) = (page.title.as_raw().into(), language.unwrap_or_default().into());
        let about = About { paper: stationery.paper, title, language };
        let pdf = pdf::write(&sheets, &about, press.transcript, press.gaps)?;
        Ok(Printout { pdf: SealedBytes::new(&pdf), sheets: sheets.len() as u32, is_cut_off, page })
    }
}
