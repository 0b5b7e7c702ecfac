//! Splits text where its face changes, so that usvg needs no fallback of its own.
//!
//! The cascade is usvg's, so which font a text has is not known here. A run therefore lasts for as
//! long as no font at all changes its face.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::{Range, RangeInclusive};

use contracts::SvgGap;
use resvg::usvg::roxmltree::{Document, Node};

use super::Edit;
use super::fonts::{Faces, RUN_AXIS, Run};
use super::text::clusters;

/// The scripts from Hebrew to those of South-East Asia, whose letters join and change places.
const JOINING: RangeInclusive<char> = '\u{590}'..='\u{1cff}';

/// Runs that one text node is split into. usvg shapes a whole line again for each.
const MAX_RUNS: usize = 1024;

struct Piece {
    text: String,
    run: Run,
}

/// Only the outermost SVG is split, since it is parsed first.
pub(super) fn split(xml: &Document<'_>, faces: &Faces, gaps: &mut BTreeSet<SvgGap>) -> Vec<Edit> {
    let Some(main) = faces.main().filter(|_| faces.runs.get().is_none()) else { return Vec::new() };
    let mut writer = Writer { main, runs: Vec::new() };
    let mut edits = Vec::new();
    let is_text = |node: &Node<'_, '_>| node.has_tag_name("text");
    for text in
        xml.descendants().filter(|it| is_text(it) && !it.ancestors().skip(1).any(|it| is_text(&it)))
    {
        let nodes = text.descendants().filter(Node::is_text);
        let nodes =
            Vec::from_iter(nodes.map(|it| (it, pieces(it.text().unwrap_or_default(), faces))));
        let all = || nodes.iter().flat_map(|(_, pieces)| pieces);
        if all().all(|piece| agree(&piece.run, main)) {
            continue;
        }
        if text.descendants().any(|it| it.has_attribute("textLength")) {
            gaps.insert(SvgGap::TextLayout);
        }
        let lead = all().find(|piece| is_intricate(&piece.text)).filter(|_| all().count() > 1);
        // The line may begin in another font than the one that has the piece.
        let lead = lead
            .and_then(|it| it.run.iter().flatten().next())
            .map(|&it| vec![Some(it); main.len()]);
        for (node, pieces) in &nodes {
            edits.extend(place(*node).map(|place| (place, writer.write(pieces, lead.as_ref()))));
        }
    }
    faces.runs.get_or_init(|| writer.runs);
    edits
}

fn pieces(text: &str, faces: &Faces) -> Vec<Piece> {
    let mut pieces = Vec::<Piece>::new();
    for cluster in clusters(text) {
        let (run, is_full) =
            (faces.of(cluster).cloned().unwrap_or_default(), pieces.len() == MAX_RUNS);
        match pieces.last_mut() {
            Some(last) if is_full || agree(&last.run, &run) => {
                last.text.push_str(cluster);
                last.run.resize(last.run.len().max(run.len()), None);
                last.run.iter_mut().zip(run).for_each(|(known, new)| *known = known.or(new));
            }
            _ => pieces.push(Piece { text: cluster.into(), run }),
        }
    }
    pieces
}

fn agree(one: &Run, other: &Run) -> bool {
    one.iter().zip(other).all(|(one, other)| one.zip(*other).is_none_or(|(a, b)| a == b))
}

/// Whether its glyphs need not be one for each character.
fn is_intricate(text: &str) -> bool {
    text.chars().any(|it| JOINING.contains(&it)) || clusters(text).count() < text.chars().count()
}

/// Where a text node is in the source. Its own range leaves out any CDATA that follows.
fn place(text: Node<'_, '_>) -> Option<Range<usize>> {
    let (parent, source) = (text.parent()?.range(), text.document().input_text());
    let end = match text.next_sibling() {
        Some(next) => next.range().start,
        None => parent.start + source.get(parent.clone())?.rfind("</")?,
    };
    let start = text.range().start;
    (parent.start < start && start <= end && end < parent.end).then_some(start..end)
}

struct Writer<'a> {
    main: &'a Run,
    runs: Vec<Run>,
}

impl Writer<'_> {
    /// usvg shapes a line in its first run's face, and can then replace those glyphs only one for
    /// one. So an invisible character in `lead`, the face of its intricate text, comes first.
    fn write(&mut self, pieces: &[Piece], mut lead: Option<&Run>) -> String {
        let mut out = String::new();
        for Piece { text, run } in pieces {
            let (blank, rest) = text.split_at(text.len() - text.trim_ascii_start().len());
            if let Some(lead) = lead.take_if(|_| !rest.is_empty()) {
                out.push_str(blank);
                self.push(&mut out, "\u{200b}", lead);
                self.push(&mut out, rest, run);
            } else {
                self.push(&mut out, text, run);
            }
        }
        out
    }

    fn push(&mut self, out: &mut String, text: &str, run: &Run) {
        let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
        if agree(run, self.main) {
            return out.push_str(&text);
        }
        let number = self.runs.iter().position(|known| known == run).unwrap_or_else(|| {
            self.runs.push(run.clone());
            self.runs.len() - 1
        });
        // To usvg it is a `<tspan>`, but far fewer style sheets have a rule for it.
        let _ = write!(
            out,
            r#"<a xmlns="http://www.w3.org/2000/svg" font-variation-settings="'{RUN_AXIS}' {number}">{text}</a>"#
        );
    }
}
