//! A host is called through `&dyn`, by code that keeps no promise.

#[ipc_core::sandboxed]
trait Host: Clone {
// twin: trait Host: Send {
    const NAME: u8;
    // twin:

    fn log(&mut self, line: &str);
    // twin: fn log(&self, line: &str);

    fn get<T>(&self) -> T;
    // twin: fn get(&self) -> u8;

    async fn fetch(&self);
    // twin: fn fetch(&self);

    unsafe fn peek(&self, address: usize);
    // twin: fn peek(&self, address: usize);

    fn fork(&self) -> Box<Self>;
    // twin: fn fork(&self);
}

fn main() {}
