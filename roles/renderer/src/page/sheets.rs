//! Stylesheets and their imports. Blitz's own loader knows nothing of encodings, redirects or the
//! `media` attribute, so they are parsed here.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use blitz_dom::net::{Resource, ResourceLoadResponse};
use blitz_dom::node::SpecialElementData;
use blitz_dom::{BaseDocument, ElementData, LocalName, NodeId, local_name};
use contracts::{Destination, LoadError, Subrequest};
use encoding_rs::{Encoding, UTF_8};
use markup::charset;
use scripting::{holders_after, put_sheets_last};
use style::context::QuirksMode;
use style::media_queries::MediaList;
use style::servo_arc::Arc;
use style::shared_lock::{Locked, SharedRwLock};
use style::stylesheets::import_rule::{ImportLayer, ImportSheet, ImportSupportsCondition};
use style::stylesheets::{
    AllowImportRules, CssRule, DocumentStyleSheet, ImportRule, Origin, Stylesheet,
    StylesheetInDocument, StylesheetLoader,
};
use style::values::{CssUrl, SourceLocation};
use url::Url;

use super::frame::HtmlFrame;
use super::sheet_access::SheetAccess;
use super::{Effect, Outbox, Purpose};
use crate::links::Fetched;
use crate::mends::dialect;

/// Levels of `@import`. Each waits for the one before it.
const MAX_NESTING: usize = 8;

/// Imports in a document's life. Each level can multiply them.
const MAX_IMPORTS: usize = 256;

/// Some CSS, and the base of its URLs.
pub(super) type Css = (String, Url);

type Media = Arc<Locked<MediaList>>;

/// Where a sheet goes once it has come.
pub(crate) struct Place {
    owner: Owner,
    media: Media,
    /// The encoding of the document or sheet that refers to it.
    encoding: &'static Encoding,
    /// The URLs of the imports that lead to it, its own last.
    chain: Vec<Url>,
}

impl Place {
    /// The `<link>` that it is for.
    pub(super) fn element(&self) -> Option<NodeId> {
        if let Owner::Element(id) = self.owner { Some(id) } else { None }
    }
}

enum Owner {
    Element(NodeId),
    Import(Arc<Locked<ImportRule>>),
}

/// What an element's sheet was made from.
#[derive(PartialEq)]
enum SheetSource {
    Link(Url),
    /// It is loaded, and not applied.
    Preload(Url),
    /// Blitz makes a new one when the text changes.
    Style(DocumentStyleSheet),
}

struct Known {
    source: SheetSource,
    /// The `media` attribute, and the list that the sheet shares.
    media: (Option<String>, Media),
}

#[derive(Default)]
pub(super) struct Sheets {
    known: HashMap<NodeId, Known>,
    imports: usize,
    /// The elements that hold the sheets of `add_css`. They are in no tree.
    added: Vec<NodeId>,
    pub(super) access: Rc<SheetAccess>,
}

impl HtmlFrame {
    pub(super) fn find_sheets(&mut self, has_scripts: bool, outbox: &mut Outbox) {
        let document = self.document.borrow();
        let found = self.notable.iter(&document).filter_map(|(id, element)| {
            let known = known(&document, element)?;
            Some((id, known, element.attr(local_name!("media")).map(str::to_owned)))
        });
        let (found, base): (Vec<_>, _) = (found.collect(), document.base_url().clone());
        drop(document);

        let mut before = std::mem::take(&mut self.sheets.known);
        for (id, mut known, media) in found {
            let same = before.remove(&id).filter(|it| it.source == known);
            match same {
                Some(same) if same.media.0 == media => drop(self.sheets.known.insert(id, same)),
                Some(Known { source: source @ SheetSource::Link(_), media: (_, list) }) => {
                    self.change_media(id, &list, media.as_deref());
                    self.sheets.known.insert(id, Known { source, media: (media, list) });
                }
                same => {
                    let place = self.place(id, media.as_deref());
                    let list = place.media.clone();
                    match &mut known {
                        SheetSource::Preload(url) if has_scripts => {
                            outbox.embed(Purpose::Preload(id), url.clone());
                        }
                        SheetSource::Preload(_) => {}
                        SheetSource::Link(url) => {
                            let document = self.document.borrow();
                            let attribute = |name: &str| {
                                document.tree()[id].attr(name.into()).map(str::to_owned)
                            };
                            let request =
                                Subrequest::of_element(url.clone(), Destination::Style, attribute);
                            outbox
                                .push(Effect::Load(Purpose::Sheet(self.id, place), request.into()));
                        }
                        SheetSource::Style(sheet) => {
                            let css = self.sheets.access.css(&self.document.borrow(), id);
                            let css = dialect::sheet(&css, self.quirks());
                            // Blitz has parsed the sheet already. It needs parsing again only in
                            // the cases below.
                            let has_import =
                                css.split('@').skip(1).any(|it| it.starts_with(['i', 'I']));
                            let has_media = media.is_some() || same.is_some();
                            let is_misread = matches!(css, Cow::Owned(_))
                                || self.has_quirks
                                || css.contains('&');
                            if has_import || has_media || is_misread {
                                *sheet =
                                    DocumentStyleSheet(self.install(place, &css, &base, outbox));
                            }
                        }
                    }
                    self.sheets.known.insert(id, Known { source: known, media: (media, list) });
                }
            }
        }
        // Blitz keeps the sheet of a link that a script has turned off.
        for id in before.into_keys() {
            self.document.borrow_mut().set_stylesheet_disabled(id, true);
        }
    }

    /// Adds sheets that are restated and that no element has.
    /// [`keep_added_sheets_last`](Self::keep_added_sheets_last) keeps them behind the page's own.
    pub(super) fn add_css(&mut self, all: &[Css], outbox: &mut Outbox) {
        self.sheets.added = holders_after(&mut self.document.borrow_mut(), None, all.len());
        for ((css, base), holder) in all.iter().zip(self.sheets.added.clone()) {
            self.install(Place { encoding: UTF_8, ..self.place(holder, None) }, css, base, outbox);
        }
    }

    pub(super) fn keep_added_sheets_last(&mut self) {
        put_sheets_last(&mut self.document.borrow_mut(), &mut self.sheets.added);
    }

    /// Changes the list in place, so that the sheet need not be loaded again.
    fn change_media(&self, id: NodeId, list: &Media, media: Option<&str>) {
        let new = self.place(id, media).media;
        let document = &mut *self.document.borrow_mut();
        let new = new.read_with(&document.guard().read()).clone();
        *list.write_with(&mut document.guard().write()) = new;
        evaluate_again(document, id);
    }

    pub(super) fn add_sheet(
        &mut self,
        mut place: Place,
        url: &Url,
        fetched: &Fetched,
        outbox: &mut Outbox,
    ) -> Result<(), LoadError> {
        // Read as CSS, another origin's text would leak through the rules that it happens to form.
        if !fetched.content_type.allows_style(self.has_quirks && fetched.head().is_some()) {
            return Err(LoadError::WrongType);
        }
        if let Owner::Element(id) = place.owner
            && !self.still_links(id, url)
        {
            return Ok(());
        }
        place.encoding = charset::of_css(&fetched.bytes, &fetched.content_type, place.encoding);
        let css = place.encoding.decode_with_bom_removal(&fetched.bytes).0;
        let css = dialect::sheet(&css, self.quirks());
        let link = place.element();
        self.install(place, &css, fetched.base().unwrap_or(url), outbox);
        if let Some(link) = link.filter(|_| fetched.head().is_some()) {
            self.sheets.access.allow(link);
        }
        Ok(())
    }

    fn still_links(&self, id: NodeId, url: &Url) -> bool {
        let document = self.document.borrow();
        let node = document.get_node(id).filter(|node| node.flags.is_in_document());
        let known = node.and_then(|node| known(&document, node.element_data()?));
        matches!(known, Some(SheetSource::Link(linked)) if linked == *url)
    }

    fn place(&self, id: NodeId, media: Option<&str>) -> Place {
        let document = self.document.borrow();
        let lock = document.guard();
        let all = || Arc::new(lock.wrap(MediaList::empty()));
        let parsed = media.and_then(|media| {
            let css = format!("@media {} {{}}", dialect::media_queries(media));
            let sheet = parse(&css, &self.url, all(), lock, None, self.quirks());
            let guard = lock.read();
            match sheet.contents(&guard).rules(&guard).first()? {
                CssRule::Media(rule) => Some(rule.media_queries.clone()),
                _ => None,
            }
        });
        let media = parsed.unwrap_or_else(all);
        Place { owner: Owner::Element(id), media, encoding: self.encoding, chain: Vec::new() }
    }

    /// Parses a sheet, puts it in its place, and asks for its imports.
    fn install(
        &mut self,
        place: Place,
        css: &str,
        base: &Url,
        outbox: &mut Outbox,
    ) -> Arc<Stylesheet> {
        let Place { owner, media, encoding, chain } = place;
        let (mut document, imports) = (self.document.borrow_mut(), Imports::default());
        let sheet =
            Arc::new(parse(css, base, media, document.guard(), Some(&imports), self.quirks()));
        match owner {
            Owner::Element(id) => {
                self.sheets.access.install(&mut document, id, DocumentStyleSheet(sheet.clone()));
            }
            Owner::Import(rule) => give(&mut document, Resource::ImportedCss(rule, sheet.clone())),
        }
        // As in browsers, an import that would close a cycle is ignored.
        let imports = imports.0.into_inner().into_iter().filter(|(url, ..)| !chain.contains(url));
        for (url, rule, media) in imports {
            if chain.len() == MAX_NESTING {
                outbox.report_limit(format!("more than {MAX_NESTING} levels of `@import`"));
                break;
            }
            if self.sheets.imports == MAX_IMPORTS {
                outbox.report_limit(format!("more than {MAX_IMPORTS} `@import`s in a document"));
                break;
            }
            let chain = chain.iter().chain([&url]).cloned().collect();
            let place = Place { owner: Owner::Import(rule), media, encoding, chain };
            let request = Subrequest { destination: Destination::Style, ..Subrequest::embed(url) };
            outbox.push(Effect::Load(Purpose::Sheet(self.id, place), request.into()));
            self.sheets.imports += 1;
        }
        sheet
    }
}

/// Toggling a sheet is the only way to make Blitz evaluate its media queries again.
pub(super) fn evaluate_again(document: &mut BaseDocument, owner: NodeId) {
    for is_disabled in [true, false] {
        document.set_stylesheet_disabled(owner, is_disabled);
    }
}

/// Hands Blitz something that it did not ask for.
fn give(document: &mut BaseDocument, resource: Resource) {
    let (request_id, node_id, resolved_url, result) = (usize::MAX, None, None, Ok(resource));
    document.load_resource(ResourceLoadResponse { request_id, node_id, resolved_url, result });
}

fn known(document: &BaseDocument, element: &ElementData) -> Option<SheetSource> {
    match (&element.name.local, &element.special_data) {
        (&local_name!("style"), SpecialElementData::Stylesheet(sheet)) => {
            Some(SheetSource::Style(sheet.clone()))
        }
        (&local_name!("link"), _) => {
            let rel = element.attr(local_name!("rel"))?;
            let is = |word| rel.split_ascii_whitespace().any(|it| it.eq_ignore_ascii_case(word));
            let is_off = is("alternate") || element.attr(local_name!("disabled")).is_some();
            let href = element.attr(local_name!("href")).filter(|href| !href.is_empty())?;
            let url = document.base_url().join(href).ok()?;
            match is("stylesheet") && !is_off {
                true => Some(SheetSource::Link(url)),
                false => (is("preload") && element.attr(LocalName::from("as")) == Some("style"))
                    .then_some(SheetSource::Preload(url)),
            }
        }
        _ => None,
    }
}

fn parse(
    css: &str,
    base: &Url,
    media: Media,
    lock: &SharedRwLock,
    imports: Option<&dyn StylesheetLoader>,
    quirks: QuirksMode,
) -> Stylesheet {
    let allow = imports.map_or(AllowImportRules::No, |_| AllowImportRules::Yes);
    let (base, lock) = (base.clone().into(), lock.clone());
    Stylesheet::from_str(css, base, Origin::Author, media, lock, imports, None, quirks, allow)
}

type Import = (Url, Arc<Locked<ImportRule>>, Media);

/// Gathers a sheet's imports as it is parsed.
#[derive(Default)]
struct Imports(RefCell<Vec<Import>>);

impl StylesheetLoader for Imports {
    fn request_stylesheet(
        &self,
        url: CssUrl,
        source_location: SourceLocation,
        lock: &SharedRwLock,
        media: Media,
        supports: Option<ImportSupportsCondition>,
        layer: ImportLayer,
    ) -> Arc<Locked<ImportRule>> {
        let is_supported = supports.as_ref().is_none_or(|condition| condition.enabled);
        let wanted = url.url().filter(|_| is_supported).map(|url| Url::clone(url));
        let stylesheet = ImportSheet::new_pending();
        let rule =
            Arc::new(lock.wrap(ImportRule { url, stylesheet, supports, layer, source_location }));
        self.0.borrow_mut().extend(wanted.map(|url| (url, rule.clone(), media)));
        rule
    }
}
