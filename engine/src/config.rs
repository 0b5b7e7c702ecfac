//! How an engine runs, and how it shows a page.

use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::thread;
use std::time::Duration;

use contracts::{
    AddedHeaders, Granting, Headers, Locale, NetSettings, Origin, PAGE_MEMORY, PageState, Paper,
    Presentation, Quotas, Scale, Size, TimeZone, Zone,
};
use http::HeaderMap;
use ipc_core::process::Spawner;

use crate::profile::Profile;
use crate::{DEFAULT_TIMEOUT, Error};

/// The longest [delay](PageOptions::delay), which keeps sums of times in range.
const MAX_DELAY: Duration = Duration::from_secs(24 * 3600);

/// How an [`Engine`](crate::Engine) runs.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Config {
    /// Starts the roles: by default in sandboxed processes. Without the `multi-process` feature,
    /// nothing starts unless this is [`Spawner::unsandboxed`].
    pub spawner: Spawner,
    /// Network settings: allowed private addresses, DNS overrides, certificates and the User-Agent.
    pub net: NetSettings,
    /// Where cookies and storage are kept. Without one, nothing outlives the engine.
    pub profile: Option<PathBuf>,
    /// How much pages may store.
    pub quotas: Quotas,
    /// Limits on what else pages may use: processes, memory, time and downloads.
    pub bounds: Bounds,
}

impl Config {
    /// Creates the profile's directory, if a profile is set. [`start`](crate::start) does so too.
    /// Call this first if you lock the process down before `start`, because a lockdown can grant
    /// access only to a directory that exists.
    ///
    /// # Errors
    ///
    /// [`Error::Profile`] if the directory cannot be created.
    pub fn create_profile(&self) -> Result<(), Error> {
        self.profile.as_deref().map_or(Ok(()), Profile::create_directory)
    }
}

/// Limits on the resources that pages may use.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Bounds {
    /// Live renderers, of which each tab and each render has one. The default is 128.
    pub renderers: usize,
    /// Bytes that one page may download. The default is 128 MiB.
    pub download: u64,
    /// Messages queued from any one source, and unread events of one tab. The default is 64.
    pub queue: usize,
    /// Decoders that one tab has at once. The default is one for each core, and at most 8.
    pub decoders: usize,
    /// Processor time that one image may take to decode. The default is 5 s.
    pub decode_time: Duration,
    /// Crashes of one zone and origin after which it is refused. The default is 3.
    pub crashes: usize,
    /// How long a crash counts towards `crashes`. The default is 30 s.
    pub crash_memory: Duration,
    /// How much processor time a renderer may use without answering, how long any child may make no
    /// progress at all, and how long a stopped renderer has to paint. The default is 10 s, and a
    /// service has twice that.
    pub hang: Duration,
    /// Renders that run at once. Each also counts towards `renderers`. The default is two for each
    /// core.
    pub renders: usize,
    /// Bytes of memory that one renderer or decoder may take. The default is 2 GiB. If
    /// [`Config::spawner`] has a policy, any other value takes the place of that policy's memory
    /// limit for those two roles.
    pub memory: u64,
}

impl Default for Bounds {
    fn default() -> Self {
        let cores = thread::available_parallelism().map_or(1, NonZeroUsize::get);
        Self {
            renderers: 128,
            download: 128 << 20,
            queue: 64,
            decoders: cores.min(Granting::DECODES),
            decode_time: Duration::from_secs(5),
            crashes: 3,
            crash_memory: Duration::from_secs(30),
            hang: Duration::from_secs(10),
            // While one page waits for its server, another can use the core.
            renders: 2 * cores,
            memory: PAGE_MEMORY,
        }
    }
}

/// How a tab or a render shows its pages.
#[derive(Debug, Clone)]
#[must_use]
pub struct PageOptions {
    pub(crate) zone: Option<Zone>,
    pub(crate) size: Size,
    pub(crate) timeout: Duration,
    pub(crate) scripts: bool,
    pub(crate) full_page: bool,
    pub(crate) is_printed: bool,
    pub(crate) presentation: Presentation,
    pub(crate) headers: EmbeddersHeaders,
    pub(crate) web_resources: bool,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct EmbeddersHeaders {
    private: HashMap<Origin, Headers>,
    language: Option<Locale>,
}

impl EmbeddersHeaders {
    /// The headers for a request to `target`. None are private if a page of another origin makes it.
    pub(crate) fn for_request(&self, target: &Origin, initiator: Option<&Origin>) -> AddedHeaders {
        let private = self.private.get(target).filter(|_| initiator.is_none_or(|it| it == target));
        AddedHeaders { private: private.cloned().unwrap_or_default(), ..self.for_any_origin() }
    }

    pub(crate) fn for_any_origin(&self) -> AddedHeaders {
        AddedHeaders { private: Headers::default(), language: self.language.clone() }
    }
}

impl Default for PageOptions {
    fn default() -> Self {
        let size = Size::default();
        Self {
            zone: None,
            size,
            timeout: DEFAULT_TIMEOUT,
            scripts: true,
            full_page: false,
            is_printed: false,
            presentation: Presentation::default(),
            headers: EmbeddersHeaders::default(),
            web_resources: false,
        }
    }
}

impl PageOptions {
    /// Whether a picture of this size is smaller than these options ask for.
    pub(crate) fn cuts_off(&self, page: &PageState, picture: Size) -> bool {
        let (width, height) = match page.selected {
            Some(element) => element.into(),
            None if self.full_page => (self.size.width(), page.height),
            None => self.size.into(),
        };
        let scaled = |side| contracts::scaled_side(side, self.presentation.scale);
        scaled(width) > picture.width() || scaled(height) > picture.height()
    }

    /// Uses this zone's cookies and storage, in place of a throwaway zone of its own.
    pub fn zone(self, zone: Zone) -> Self {
        Self { zone: Some(zone), ..self }
    }

    /// Sets the viewport. The default is 1280x800.
    pub fn size(self, size: Size) -> Self {
        Self { size, ..self }
    }

    /// Sets how long a page has to load before it is stopped. The default is 30 s.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Sets whether scripts run, as they do by default.
    pub fn scripts(self, scripts: bool) -> Self {
        Self { scripts, ..self }
    }

    /// Makes a render's picture as tall as the page, within [`Size`]'s limits. A tab ignores it.
    pub fn full_page(self, full_page: bool) -> Self {
        Self { full_page, ..self }
    }

    /// Sets a render's pixels for each CSS pixel. The layout stays the same. A tab ignores it.
    pub fn scale(mut self, scale: Scale) -> Self {
        self.presentation.scale = scale;
        self
    }

    /// Makes a render's picture of the first element that this CSS selector matches, in place of
    /// the viewport or the full page. The render fails if there is none. A tab ignores it.
    pub fn selector(mut self, selector: impl Into<String>) -> Self {
        self.presentation.selector = Some(selector.into());
        self
    }

    /// Leaves a render's picture transparent where the page draws nothing. A tab ignores it.
    pub fn transparent(mut self, transparent: bool) -> Self {
        self.presentation.is_transparent = transparent;
        self
    }

    /// Sets the size of a [PDF](crate::Engine::print)'s sheets, in place of the one that the page's
    /// `@page` rule names. With neither, they are A4. A render and a tab ignore it.
    pub fn paper(mut self, paper: Paper) -> Self {
        self.presentation.paper = Some(paper);
        self
    }

    /// Makes `prefers-color-scheme: dark` match.
    pub fn dark(mut self, dark: bool) -> Self {
        self.presentation.is_dark = dark;
        self
    }

    /// Adds a style sheet that applies after all of the page's own, and after those added before.
    /// Scripts cannot read or remove it, and it does not apply inside iframes. With over 16 MiB in
    /// all, selectors included, the page fails.
    pub fn css(mut self, css: impl Into<String>) -> Self {
        self.presentation.css.push(css.into());
        self
    }

    /// Sets the default locale of `Intl`, and `navigator.language`. The default is `en-US`. To ask
    /// servers for that language too, set [`language`](Self::language).
    pub fn locale(mut self, locale: Locale) -> Self {
        self.presentation.locale = locale;
        self
    }

    /// Sends this as `Accept-Language`, in place of [`NetSettings::language`], with every request
    /// of the page that has none of its own.
    pub fn language(mut self, language: Locale) -> Self {
        self.headers.language = Some(language);
        self
    }

    /// Sets the zone of scripts' local time. The default is `UTC`.
    pub fn time_zone(mut self, time_zone: TimeZone) -> Self {
        self.presentation.time_zone = time_zone;
        self
    }

    /// Lets a render's timers fire until an element matches this CSS selector. If none ever does,
    /// the picture comes with a [`Report::Missing`](crate::Report::Missing). A tab ignores it.
    pub fn wait_for(mut self, selector: impl Into<String>) -> Self {
        self.presentation.wait_for = Some(selector.into());
        self
    }

    /// Lets a render's timers fire for this much longer, and at most a day. The time is on the
    /// page's own clock, which skips to each timer. A tab ignores it.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.presentation.delay = delay.min(MAX_DELAY);
        self
    }

    /// Sends these headers to one origin, with the requests that the embedder or that origin's own
    /// pages make. They do not follow a redirect to another origin. Each call sets the headers of
    /// one origin, and replaces any that it had.
    pub fn headers(mut self, origin: Origin, headers: HeaderMap) -> Self {
        self.headers.private.insert(origin, Headers(headers));
        self
    }

    /// Lets a [local file](crate::Source::File) load from the web, as [given HTML](crate::Source::Html)
    /// does. It then loads no other file, so it can send only its own content and path.
    pub fn web_resources(self, web_resources: bool) -> Self {
        Self { web_resources, ..self }
    }
}
