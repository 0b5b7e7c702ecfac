//! A writer that is only lent to a call is gone before the object that would hold it.

struct Archive;
struct Entry<'a>(&'a Archive);

#[ipc_core::sandboxed(returned)]
impl Entry<'_> {}

#[ipc_core::sandboxed(returns(Entry))]
impl Archive {
    fn new() -> Self { Self }

    fn entry<'a>(&'a self, _to: impl std::io::Write + 'a) -> Entry<'a> { Entry(self) }
    // twin: fn entry(&self, _to: impl std::io::Write + 'static) -> Entry<'_> { Entry(self) }
}

fn main() {}
