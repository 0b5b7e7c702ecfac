//! A handle borrows as its object does.

struct Database;
struct Statement<'a>(&'a Database);

#[ipc_core::sandboxed(returned)]
impl Statement<'_> {
    fn step(&self) {}
}

#[ipc_core::sandboxed(returns(Statement))]
impl Database {
    fn open() -> Self { Self }
    fn prepare(&self) -> Statement<'_> { Statement(self) }
    fn compact(&mut self) {}
}

fn main() {
    let mut database = Database::open().unwrap();
    let _statement = database.prepare().unwrap();
    database.compact().unwrap();
    // twin: drop(_statement); database.compact().unwrap();
}
