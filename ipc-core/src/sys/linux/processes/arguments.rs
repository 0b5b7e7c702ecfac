//! Which arguments of a system call are paths. Nothing here allocates, so a signal handler may ask.

use crate::sys::Syscall;

/// Positions among a call's arguments.
#[derive(Debug, Clone, Copy)]
pub(crate) struct PathArgument {
    /// The position of the descriptor that a relative path starts from.
    pub directory: Option<usize>,
    pub path: usize,
}

const fn plain(path: usize) -> PathArgument {
    PathArgument { directory: None, path }
}

const fn after_directory(path: usize) -> PathArgument {
    PathArgument { directory: Some(path - 1), path }
}

/// Calls are matched by name, since some architectures lack the older ones.
pub(crate) fn path_arguments(call: Syscall) -> &'static [PathArgument] {
    match call.name() {
        "open" | "creat" | "stat" | "lstat" | "access" | "readlink" | "chdir" | "execve"
        | "mkdir" | "rmdir" | "unlink" | "chmod" | "chown" | "lchown" | "truncate" | "statfs"
        | "utime" | "utimes" | "mknod" | "getxattr" | "lgetxattr" | "setxattr" | "lsetxattr"
        | "removexattr" | "lremovexattr" | "listxattr" | "llistxattr" | "chroot" => {
            &const { [plain(0)] }
        }
        "openat" | "openat2" | "newfstatat" | "fstatat" | "statx" | "faccessat" | "faccessat2"
        | "readlinkat" | "execveat" | "mkdirat" | "unlinkat" | "fchmodat" | "fchownat"
        | "utimensat" | "mknodat" | "fchmodat2" | "futimesat" | "setxattrat" | "getxattrat"
        | "removexattrat" | "listxattrat" | "file_setattr" => &const { [after_directory(1)] },
        "symlink" => &const { [plain(1)] },
        "symlinkat" => &const { [after_directory(2)] },
        "rename" | "link" => &const { [plain(0), plain(1)] },
        "renameat" | "renameat2" | "linkat" => &const { [after_directory(1), after_directory(3)] },
        _ => &[],
    }
}

/// The position of the one pointer whose contents say most about a call.
pub(crate) fn main_pointer(call: Syscall) -> Option<usize> {
    let path = path_arguments(call).first().map(|argument| argument.path);
    path.or((call == Syscall::clone3).then_some(0))
}
