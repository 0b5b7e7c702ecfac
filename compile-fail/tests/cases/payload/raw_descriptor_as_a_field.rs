//! A descriptor crosses only as a type that checks it on arrival.

#[derive(ipc_core::Protocol)]
enum Job {
    #[step]
    Attach(std::os::fd::OwnedFd),
    // twin: Attach(std::net::TcpStream),
}

fn main() {}
