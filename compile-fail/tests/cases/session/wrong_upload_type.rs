//! An upload's items have the declared type.

fn run(open: compile_fail::mailbox::client::Open) -> ipc_core::Result<()> {
    let (upload, answer) = open.append();
    upload.send(7)?;
    // twin: upload.send(7.to_string())?;
    answer.wait()
}

fn main() {}
