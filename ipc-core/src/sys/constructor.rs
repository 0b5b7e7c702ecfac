//! Runs code before `main`, and lets it finish the program's other constructors first.

use std::ffi::{c_char, c_int};
use std::marker::PhantomData;
use std::ptr;

use super::{constructors_around, exit};

/// The loader's arguments to a constructor. musl and Windows pass none, and theirs read none.
pub(super) type Entry = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

/// Code for [`Constructor::of`] to run.
pub trait BeforeMain {
    /// Runs once, on the thread that loads the program or the library.
    fn run(later: LaterConstructors<'_>);
}

/// An element of the loader's list of constructors.
#[derive(Debug)]
#[repr(transparent)]
pub struct Constructor(Entry);

impl Constructor {
    /// The element that runs `T`.
    pub const fn of<T: BeforeMain>() -> Self {
        unsafe extern "C" fn entry<T: BeforeMain>(
            count: c_int,
            arguments: *const *const c_char,
            environment: *const *const c_char,
        ) {
            let arguments = (count, arguments, environment);
            T::run(LaterConstructors { running: entry::<T>, arguments, during: PhantomData });
        }
        Self(entry::<T>)
    }
}

/// The constructors that the loader has yet to run. Only a running constructor has one.
#[derive(Debug)]
pub struct LaterConstructors<'a> {
    running: Entry,
    arguments: (c_int, *const *const c_char, *const *const c_char),
    during: PhantomData<&'a ()>,
}

impl LaterConstructors<'_> {
    /// Runs them, and then `instead_of_main`, which is told whether they could be found.
    ///
    /// Those constructors set up the globals of a statically linked C++ library. It exits with the
    /// status that `instead_of_main` gives, since the loader would otherwise run them again.
    pub(crate) fn finish(self, instead_of_main: impl FnOnce(bool) -> i32) -> ! {
        let mut entries = constructors_around(self.running).into_iter();
        let is_listed = entries.any(|entry| ptr::fn_addr_eq(entry, self.running));
        let (count, arguments, environment) = self.arguments;
        for entry in entries {
            // SAFETY: the loader has not run it. Each is called once, in order, and with the
            // loader's own arguments.
            unsafe { entry(count, arguments, environment) };
        }
        exit(instead_of_main(is_listed))
    }
}

/// Runs `$body` before `main`, with `$later` as its [`LaterConstructors`].
#[doc(hidden)]
#[macro_export]
macro_rules! __before_main {
    (|$later:ident| $body:expr) => {
        $crate::__before_main!(on linux in ".init_array", |$later| $body);
    };
    (on linux in $section:literal, |$later:ident| $body:expr) => {
        const _: () = {
            struct __Code;

            #[used]
            #[cfg_attr(target_os = "linux", unsafe(link_section = $section))]
            #[cfg_attr(
                target_os = "macos",
                unsafe(link_section = "__DATA,__mod_init_func,mod_init_funcs")
            )]
            #[cfg_attr(windows, unsafe(link_section = ".CRT$XCU"))]
            static __SLOT: $crate::__private::Constructor =
                $crate::__private::Constructor::of::<__Code>();

            impl $crate::__private::BeforeMain for __Code {
                fn run($later: $crate::__private::LaterConstructors<'_>) {
                    $body
                }
            }
        };
    };
}
