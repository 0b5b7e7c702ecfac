//! A plugin that keeps a host interface and calls it, while the host calls the plugin again.

use std::error::Error;
use std::sync::{Arc, OnceLock, Weak};

/// All that the plugin can ask of the program.
#[ipc_core::sandboxed]
trait Host {
    fn include(&self, name: &str) -> Result<String, String>;
}

/// Stands for an interpreter. It replaces each `{name}` in a template with what the host gives.
struct Templates(Box<dyn Host>);

#[ipc_core::sandboxed]
impl Templates {
    fn new(host: impl Host + 'static) -> Self {
        Self(Box::new(host))
    }

    fn render(&self, template: &str) -> Result<String, String> {
        let expand = |(index, part): (usize, &str)| match index % 2 {
            0 => Ok(part.to_owned()),
            _ => self.0.include(part),
        };
        template.split(['{', '}']).enumerate().map(expand).collect()
    }
}

/// The handle holds the host, so the host's pointer back to it is weak.
struct Site(Arc<OnceLock<Weak<TemplatesHandle>>>);

impl Host for Site {
    fn include(&self, name: &str) -> Result<String, String> {
        let template = match name {
            "greeting" => "Hello, {user}",
            "user" => "world",
            "loop" => "{loop}",
            _ => return Err(format!("there is no {name:?}")),
        };
        let templates = self.0.get().and_then(Weak::upgrade).ok_or("the plugin is gone")?;
        templates.render(template).map_err(|failure| failure.to_string())?
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let place = Arc::new(OnceLock::new());
    let templates = Arc::new(Templates::new(Site(place.clone()))?);
    place.get_or_init(|| Arc::downgrade(&templates));
    for template in ["{greeting}!", "{secret}", "{loop}"] {
        println!("{template}: {:?}", templates.render(template)?);
    }
    Ok(())
}
