//! Runs code before `main`, and lets it finish the program's other constructors first.

use std::ffi::{c_char, c_int};
use std::marker::PhantomData;
use std::{ptr, slice};

use nix::libc;

use super::module::Module;

/// The loader's arguments to a constructor. musl passes none, and its constructors read none.
type Entry = unsafe extern "C" fn(c_int, *const *const c_char, *const *const c_char);

/// Code for [`Constructor::of`] to run.
pub trait BeforeMain {
    /// The static in `.init_array` that holds this code's constructor.
    fn slot() -> &'static Constructor;

    /// Runs once, on the thread that loads the program or the library.
    fn run(later: LaterConstructors<'_>);
}

/// An element of `.init_array`.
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
            T::run(LaterConstructors { slot: T::slot(), arguments, during: PhantomData });
        }
        Self(entry::<T>)
    }
}

/// The constructors that the loader has yet to run. Only a running constructor has one.
#[derive(Debug)]
pub struct LaterConstructors<'a> {
    slot: &'static Constructor,
    arguments: (c_int, *const *const c_char, *const *const c_char),
    during: PhantomData<&'a ()>,
}

impl LaterConstructors<'_> {
    /// Runs the remaining constructors, and then `instead_of_main`, which is told whether they
    /// could be found.
    ///
    /// Those constructors set up the globals of a statically linked C++ library. This function
    /// exits with the status that `instead_of_main` gives, since the loader would otherwise run
    /// them again.
    pub(crate) fn finish(self, instead_of_main: impl FnOnce(bool) -> i32) -> ! {
        let slot = ptr::from_ref(self.slot).addr();
        let array = Module::containing(slot).and_then(|module| module.init_array());
        let array = array.filter(|array| array.contains(&slot));
        if let Some(array) = &array {
            let next = slot + size_of::<Entry>();
            let (count, arguments, environment) = self.arguments;
            // SAFETY: the range is the rest of the array, which the loader has relocated and not
            // yet run. Each entry is called once, in order, and with the loader's own arguments.
            unsafe {
                let first = ptr::with_exposed_provenance::<Option<Entry>>(next);
                let later = slice::from_raw_parts(first, (array.end - next) / size_of::<Entry>());
                for entry in later.iter().flatten() {
                    entry(count, arguments, environment);
                }
            }
        }
        super::process::exit(instead_of_main(array.is_some()))
    }
}

/// Whether the kernel says that this process has more privilege than whoever started it.
pub(crate) fn is_privileged() -> bool {
    // SAFETY: the call has no preconditions.
    unsafe { libc::getauxval(libc::AT_SECURE) != 0 }
}

/// Runs `$body` before `main`, with `$later` as its [`LaterConstructors`].
#[doc(hidden)]
#[macro_export]
macro_rules! __before_main {
    (|$later:ident| $body:expr) => {
        $crate::__before_main!(in ".init_array", |$later| $body);
    };
    (in $section:literal, |$later:ident| $body:expr) => {
        const _: () = {
            struct __Code;

            #[used]
            #[unsafe(link_section = $section)]
            static __SLOT: $crate::__private::Constructor =
                $crate::__private::Constructor::of::<__Code>();

            impl $crate::__private::BeforeMain for __Code {
                fn slot() -> &'static $crate::__private::Constructor {
                    &__SLOT
                }

                fn run($later: $crate::__private::LaterConstructors<'_>) {
                    $body
                }
            }
        };
    };
}
