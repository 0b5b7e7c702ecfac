//! Code that others wrote: audit gives a policy, the work passes under exactly that one, and a file
//! outside it is still refused.

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::path::{Path, PathBuf};
use std::{fs, mem, process, ptr};

use ipc_core::Role;
use ipc_core::process::{Command, Exit, Outcome, Spawner};
use ipc_core::sandbox::{Layer, Policy};
use nix::libc;
use rayon::prelude::*;

use crate::actor::{Act, Props, finish, perform, stage, start};
use crate::host::Host;

/// An actor that first loads the libraries which its parent names.
pub(crate) static LOADER: Role<stage::Server> = Role::new("loader", perform)
    .warm_up_with(|value| value.get::<Vec<String>>()?.iter().try_for_each(|library| load(library)));

/// Such a program can load no library.
const IS_STATIC: bool = cfg!(target_feature = "crt-static");

fn load(library: &str) -> Outcome {
    // SAFETY: these are C strings, and the libraries have no harmful constructors.
    unsafe {
        if libc::dlopen(CString::new(library)?.as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL)
            .is_null()
        {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
    }
    Ok(())
}

/// # Safety
/// `F` is the type of the function with that name.
unsafe fn function<F: Copy>(name: &CStr) -> F {
    // SAFETY: the caller's promise.
    unsafe {
        let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
        assert!(!address.is_null(), "{name:?} is not loaded");
        mem::transmute_copy(&address)
    }
}

/// Audits `work` from both starts, each time in a directory that is empty but for `given`. Returns
/// the policy that was found from the tolerant one, with `D` for that directory.
fn prove(libraries: &[&str], given: &[(&str, &[u8])], work: Act) -> Option<String> {
    let root = tempfile::tempdir().unwrap();
    let [directory, secret] =
        ["work", "secret"].map(|name| root.path().canonicalize().unwrap().join(name));
    fs::write(&secret, "text").unwrap();
    let spawner = Spawner::processes().warm_up_value(libraries);
    if let Err(error) = spawner.spawn(&LOADER) {
        assert!(
            IS_STATIC || error.to_string().contains("cannot open shared object file"),
            "{error}"
        );
        test_skip::skip("system-libraries", error);
        return None;
    }
    let run = |spawner: &Spawner| {
        let _ = fs::remove_dir_all(&directory);
        fs::create_dir(&directory).unwrap();
        given.iter().for_each(|(name, bytes)| fs::write(directory.join(name), bytes).unwrap());
        let child = start(spawner, &LOADER, Props::at(&directory), work);
        assert_eq!(finish(&child), Exit::Success, "{:?}", child.denial());
        child
    };
    let [_, found] = [Policy::baseline(), Policy::tolerant()].map(|start_from| {
        let found = run(&spawner.clone().policy(start_from).audit(true)).audited_policy().unwrap();
        let confined = spawner.clone().policy(found.clone());
        run(&confined);
        let thief = start(&confined, &LOADER, Props::at(&secret), |props| {
            Ok(fs::read(props.path()).map(drop)?)
        });
        if thief.layers().has(Layer::Landlock) {
            assert!(matches!(finish(&thief), Exit::Failed(_) | Exit::Blocked(_)), "under {found}");
        } else {
            test_skip::skip("landlock", "a child runs without it");
        }
        found.to_string().replace(directory.to_str().unwrap(), "D")
    });
    Some(found)
}

fn c_path(path: PathBuf) -> CString {
    CString::new(path.into_os_string().into_encoded_bytes()).unwrap()
}

#[test]
fn sqlite_keeps_a_database_in_a_file() {
    type Open = unsafe extern "C" fn(*const c_char, *mut *mut c_void) -> c_int;
    type Execute = unsafe extern "C" fn(*mut c_void, *const c_char, usize, usize, usize) -> c_int;
    let found = prove(&["libsqlite3.so.0"], &[], |props| {
        let sql = c"create table t(a); insert into t values(1); pragma journal_mode=wal; insert into t values(2)";
        let (path, mut database) = (c_path(props.path().join("data.db")), ptr::null_mut());
        // SAFETY: these are SQLite's signatures, and the strings outlive the calls.
        unsafe {
            assert_eq!(function::<Open>(c"sqlite3_open")(path.as_ptr(), &raw mut database), 0);
            assert_eq!(function::<Execute>(c"sqlite3_exec")(database, sql.as_ptr(), 0, 0, 0), 0);
        }
        assert!(fs::read(props.path().join("data.db"))?.starts_with(b"SQLite format 3"));
        Ok(())
    });
    assert!(found.as_ref().is_none_or(|found| found.ends_with(r#".write("D")"#)), "{found:?}");
}

#[test]
fn libxml2_reads_a_legacy_encoding() {
    type Read = unsafe extern "C" fn(*const c_char, *const c_char, c_int) -> *mut c_void;
    type Content = unsafe extern "C" fn(*mut c_void) -> *const c_char;
    let document = b"<?xml version='1.0' encoding='KOI8-R'?><a>\xcd\xc9\xd2</a>";
    let found = prove(&["libxml2.so.2"], &[("a.xml", document)], |props| {
        // SAFETY: these are libxml2's signatures, and a document is a node.
        unsafe {
            let document = function::<Read>(c"xmlReadFile")(
                c_path(props.path().join("a.xml")).as_ptr(),
                ptr::null(),
                0,
            );
            assert!(!document.is_null());
            assert_eq!(CStr::from_ptr(function::<Content>(c"xmlNodeGetContent")(document)), c"мир");
        }
        Ok(())
    });
    assert!(found.as_ref().is_none_or(|found| found.contains(r#".read("D/a.xml")"#)), "{found:?}");
}

#[test]
fn rayon_works_on_threads() {
    let found = prove(&[], &[], |_| {
        assert_eq!((1..=1000u64).into_par_iter().sum::<u64>(), 500_500);
        assert_ne!(rayon::scope(|_| std::thread::current().id()), std::thread::current().id());
        Ok(())
    });
    assert_eq!(found.unwrap(), "Policy::tolerant()");
}

#[test]
fn chrono_gives_the_parents_local_time() {
    if !Path::new("/usr/share/zoneinfo/Asia/Tokyo").exists() {
        return test_skip::skip("system-libraries", "there are no time zone files");
    }
    let mut host = Host::new(|_| {
        let found = prove(&[], &[], |_| {
            assert_eq!(chrono::Local::now().offset().to_string(), "+09:00");
            Ok(())
        });
        assert_eq!(found.unwrap(), "Policy::tolerant()");
    });
    host.command.env("TZ", "Asia/Tokyo");
    host.succeed();
}

fn build_plugin(directory: &Path) -> PathBuf {
    fs::write(directory.join("plugin.c"), "int answer(void) { return 42; }").unwrap();
    let mut compiler = process::Command::new("cc");
    compiler.args(["-shared", "-fPIC", "plugin.c", "-o", "plugin.so"]).current_dir(directory);
    assert!(compiler.status().unwrap().success());
    directory.join("plugin.so")
}

fn call_the_plugin(_: Props) -> Outcome {
    // SAFETY: that is its signature.
    assert_eq!(unsafe { function::<extern "C" fn() -> c_int>(c"answer") }(), 42);
    Ok(())
}

#[test]
fn a_plugin_loads_inside_the_sandbox_or_in_a_warm_up() {
    if IS_STATIC {
        return test_skip::skip("system-libraries", "the program is linked statically");
    }
    if let Err(error) = process::Command::new("cc").arg("--version").output() {
        return test_skip::skip("c-compiler", error);
    }
    let directory = tempfile::tempdir().unwrap();
    let plugin = build_plugin(directory.path());
    let found = prove(&[], &[("plugin.so", &fs::read(&plugin).unwrap())], |props| {
        load(props.path().join("plugin.so").to_str().unwrap())?;
        call_the_plugin(props)
    });
    assert_eq!(found.unwrap(), r#"Policy::tolerant().read("D/plugin.so")"#);
    assert_eq!(
        prove(&[plugin.to_str().unwrap()], &[], call_the_plugin).unwrap(),
        "Policy::tolerant()"
    );

    let zygote = Spawner::processes().warm_up_value([&plugin]).zygote(&[&LOADER]).unwrap();
    assert_eq!(finish(&start(&zygote, &LOADER, Props::default(), call_the_plugin)), Exit::Success);
    let error = zygote.warm_up_value(["other"]).spawn(&LOADER).unwrap_err().to_string();
    assert!(error.contains("warm-up value were fixed"), "{error}");
}

#[test]
fn a_warm_up_without_its_value_fails_the_spawn() {
    for (spawner, cause) in [
        (Spawner::processes(), "give one to `Spawner::warm_up_value`"),
        (Spawner::processes().warm_up_value(7), "expected a sequence"),
        (Spawner::processes().warm_up_value("long".repeat(10_000)), "invalid type"),
        (Spawner::unsandboxed(), "give one to `Spawner::warm_up_value`"),
    ] {
        let error = spawner.spawn(&LOADER).unwrap_err().to_string();
        assert!(error.contains("its warm-up failed") && error.contains(cause), "{error}");
    }
}

#[test]
fn python_runs_a_script_as_a_command() {
    const PYTHON: &str = "/usr/bin/python3";
    const SCRIPT: &str = "import csv, json, sys, threading\n\
        work = lambda: print(json.dumps(list(csv.reader(open(sys.argv[1])))))\n\
        threading.Thread(target=work).start()";
    if !Path::new(PYTHON).exists() {
        return test_skip::skip("system-libraries", format_args!("there is no {PYTHON}"));
    }
    let directory = tempfile::tempdir().unwrap();
    for (name, text) in [("script.py", SCRIPT), ("data.csv", "a,b"), ("secret.csv", "c,d")] {
        fs::write(directory.path().join(name), text).unwrap();
    }
    let python = |input| {
        let mut command = Command::new(PYTHON);
        command.args(["-B", "script.py", input]).current_dir(&directory);
        command
    };
    let audited = python("data.csv").spawner(Spawner::default().audit(true)).output().unwrap();
    let found = audited.audited_policy.unwrap();

    let output = python("data.csv").policy(found.clone()).output().unwrap();
    assert_eq!(
        (&output.exit, &*output.stdout),
        (&Exit::Success, &b"[[\"a\", \"b\"]]\n"[..]),
        "{output} under {found}"
    );
    let output = python("secret.csv").policy(found).output().unwrap();
    assert!(
        output.stdout.is_empty() && String::from_utf8_lossy(&output.stderr).contains("secret.csv"),
        "{output:?}"
    );
}
