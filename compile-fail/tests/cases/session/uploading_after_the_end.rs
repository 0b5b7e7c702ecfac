//! An upload that has ended takes no more items.

fn run(open: compile_fail::mailbox::client::Open) -> ipc_core::Result<()> {
    let (upload, answer) = open.append();
    upload.finish()?;
    upload.send("P.S.".to_owned())?;
    // twin:
    answer.wait()
}

fn main() {}
