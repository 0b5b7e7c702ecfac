//! The options of `bulkhead render`.

use std::num::{NonZeroU16, NonZeroU32};
use std::path::{PathBuf, is_separator};

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};

use super::Input;
use super::flags::Flags;
use super::settings::Settings;

#[derive(Args)]
pub(crate) struct Arguments {
    /// An http or https URL, the path of a file, or - for HTML on stdin
    #[arg(value_name = "URL|FILE", required_unless_present = "list", value_parser = OsStringValueParser::new().try_map(Input::parse))]
    pub inputs: Vec<Input>,
    /// Read inputs from this file, one a line, and answer each as it arrives; - is stdin. A line may be a JSON job
    #[arg(long, value_name = "FILE", conflicts_with = "inputs")]
    pub list: Option<PathBuf>,
    /// Where to write the picture: JPEG for .jpg, WebP for .webp, PDF for .pdf, else --format; - is stdout. With several inputs, a directory
    #[arg(short, long, value_name = "PATH")]
    pub output: PathBuf,
    #[command(flatten)]
    pub(super) flags: Flags,
    /// Print a line of JSON for each input
    #[arg(long)]
    pub json: bool,
    /// Exit with 1 on an HTTP error or an incomplete picture, which is still written
    #[arg(short, long)]
    pub fail: bool,
    /// Render this many pages at once [default: two for each core]
    #[arg(short, long, value_name = "N")]
    pub jobs: Option<NonZeroU16>,
    /// Let one page or one image take this much memory [default: 2048]
    #[arg(long, value_name = "MIB")]
    pub max_memory: Option<NonZeroU32>,
}

impl Arguments {
    /// Finds the conflicts that clap cannot.
    pub(crate) fn check(&self) -> Result<(), String> {
        if self.json && self.output == *"-" {
            return Err("--json and -o - cannot share stdout".into());
        }
        match self.list {
            Some(_) => Settings::of_job(&self.flags, Flags::default(), None).map(drop),
            None => self.settings().map(drop),
        }
    }

    /// The settings of the inputs that are on the command line.
    pub(super) fn settings(&self) -> Result<Settings, String> {
        Settings::new(&self.flags, self.lone_input().map(|_| &*self.output))
    }

    /// The input, if it is the only one and the output is no directory.
    pub(super) fn lone_input(&self) -> Option<&Input> {
        let is_directory =
            self.output.is_dir() || self.output.to_string_lossy().ends_with(is_separator);
        self.inputs.first().filter(|_| self.inputs.len() == 1 && !is_directory)
    }
}
