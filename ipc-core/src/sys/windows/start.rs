//! Starts a child inside its job and its container, with no handle but its two pipes and `NUL`.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::marker::PhantomData;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::sync::Arc;
use std::{env, io, ptr};

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation, TRUE};
use windows_sys::Win32::Security::{SECURITY_CAPABILITIES, SID_AND_ATTRIBUTES};
use windows_sys::Win32::System::SystemServices::SE_GROUP_ENABLED;
use windows_sys::Win32::System::Threading::{
    CREATE_UNICODE_ENVIRONMENT, CreateProcessW, DETACHED_PROCESS, DeleteProcThreadAttributeList,
    EXTENDED_STARTUPINFO_PRESENT, InitializeProcThreadAttributeList, LPPROC_THREAD_ATTRIBUTE_LIST,
    PROC_THREAD_ATTRIBUTE_HANDLE_LIST, PROC_THREAD_ATTRIBUTE_JOB_LIST,
    PROC_THREAD_ATTRIBUTE_MITIGATION_POLICY, PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES,
    PROCESS_INFORMATION, STARTF_USESTDHANDLES, STARTUPINFOEXW, STARTUPINFOW,
    UpdateProcThreadAttribute,
};

use super::container::Container;
use super::{Pipe, Process, check, job, own, size, wide};

/// Winsock needs the first, and starting a process in a container the second.
const SYSTEM_VARIABLES: [&str; 2] = ["SystemRoot", "LOCALAPPDATA"];

/// The variable that tells the loader where libraries are. Cargo adds a build's directories to it.
pub(crate) const LOADER_VARIABLES: &[&str] = &["PATH"];

/// `PROCESS_CREATION_MITIGATION_POLICY_EXTENSION_POINT_DISABLE_ALWAYS_ON`. Libraries that hook into
/// every process load before the child could turn this on for itself.
const NO_EXTENSION_POINTS: u64 = 1 << 32;

/// What a parent builds around a child before it starts. The default only ties it to the parent's life.
#[derive(Debug, Default)]
pub(crate) struct Walls {
    pub limits: Option<job::Limits>,
    pub container: Option<Container>,
}

impl Process {
    /// Also gives the pipe for a bridge, and the one that has the child's output.
    ///
    /// `arguments` starts with the name that the child has for itself. Neither needs quoting.
    pub(crate) fn spawn(
        program: &Path,
        arguments: [&str; 2],
        environment: Vec<(OsString, OsString)>,
        walls: &Walls,
    ) -> io::Result<(Arc<Self>, Pipe, Pipe)> {
        let (bridge, their_bridge) = Pipe::pair(true)?;
        let (output, their_output) = Pipe::pair(false)?;
        let line = format!("{} {}", arguments.join(" "), their_bridge.as_raw_handle().addr());
        // A container cannot open it, so the child copies its stdin in place of that.
        let input = File::options().read(true).write(true).open(r"\\.\NUL")?.into();
        let process = Arc::new(create(
            program,
            &line,
            environment,
            walls,
            [their_bridge, input, their_output],
        )?);
        let _ = bridge.child.set(process.clone());
        Ok((process, bridge, output))
    }
}

fn create(
    program: &Path,
    line: &str,
    environment: Vec<(OsString, OsString)>,
    walls: &Walls,
    handles: [OwnedHandle; 3],
) -> io::Result<Process> {
    let job = job::create(walls.limits)?;
    let (program, mut line, environment) = (wide(program)?, wide(line)?, block(environment)?);
    let (jobs, inherited @ [_, input, output]) =
        ([job.as_raw_handle()], handles.each_ref().map(AsRawHandle::as_raw_handle));
    let mut capabilities: Vec<_> = (walls
        .container
        .iter()
        .flat_map(|container| &container.capabilities))
    .map(|sid| SID_AND_ATTRIBUTES { Sid: sid.raw(), Attributes: SE_GROUP_ENABLED.cast_unsigned() })
    .collect();
    let security = walls.container.as_ref().map(|container| SECURITY_CAPABILITIES {
        AppContainerSid: container.sid.raw(),
        Capabilities: if capabilities.is_empty() {
            ptr::null_mut()
        } else {
            capabilities.as_mut_ptr()
        },
        CapabilityCount: capabilities.len() as u32,
        Reserved: 0,
    });

    let mut attributes = Attributes::new()?;
    attributes.set(PROC_THREAD_ATTRIBUTE_HANDLE_LIST, &inherited)?;
    attributes.set(PROC_THREAD_ATTRIBUTE_JOB_LIST, &jobs)?;
    if walls.limits.is_some() {
        attributes.set(PROC_THREAD_ATTRIBUTE_MITIGATION_POLICY, &NO_EXTENSION_POINTS)?;
    }
    if let Some(security) = &security {
        attributes.set(PROC_THREAD_ATTRIBUTE_SECURITY_CAPABILITIES, security)?;
    }
    let startup = STARTUPINFOEXW {
        StartupInfo: STARTUPINFOW {
            cb: size::<STARTUPINFOEXW>(),
            dwFlags: STARTF_USESTDHANDLES,
            hStdInput: input,
            hStdOutput: output,
            hStdError: output,
            ..STARTUPINFOW::default()
        },
        lpAttributeList: attributes.raw(),
    };
    let flags = EXTENDED_STARTUPINFO_PRESENT | CREATE_UNICODE_ENVIRONMENT | DETACHED_PROCESS;
    let claims = walls.container.iter().flat_map(|container| container.claims.clone()).collect();
    let mut started = PROCESS_INFORMATION::default();
    // SAFETY: the strings end in NUL, and all that the attributes point to is alive. On success
    // both handles are new.
    unsafe {
        for handle in inherited {
            check(SetHandleInformation(handle, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT))?;
        }
        check(CreateProcessW(
            program.as_ptr(),
            line.as_mut_ptr(),
            ptr::null(),
            ptr::null(),
            TRUE,
            flags,
            environment.as_ptr().cast(),
            ptr::null(),
            (&raw const startup).cast(),
            &raw mut started,
        ))?;
        drop(own(started.hThread));
        Ok(Process::new(own(started.hProcess)?, started.dwProcessId, job, claims))
    }
}

/// The variables as the system takes them: sorted, and with a second NUL after the last.
fn block(granted: Vec<(OsString, OsString)>) -> io::Result<Vec<u16>> {
    let system =
        SYSTEM_VARIABLES.iter().filter_map(|&name| Some((name.into(), env::var_os(name)?)));
    let variables = system.chain(granted).map(|(name, value): (OsString, _)| {
        Ok((name.to_ascii_uppercase(), wide([name, value].join("=".as_ref()))?))
    });
    let variables = variables.collect::<io::Result<BTreeMap<_, _>>>()?;
    Ok(variables.into_values().flatten().chain([0, 0]).collect())
}

/// A list of attributes for a new process. It points to their values.
struct Attributes<'a> {
    buffer: Vec<usize>,
    values: PhantomData<&'a ()>,
}

impl<'a> Attributes<'a> {
    const CAPACITY: u32 = 4;

    fn new() -> io::Result<Self> {
        let mut bytes = 0;
        // SAFETY: the first call only gives the size, and the second gets a buffer of that size.
        unsafe {
            InitializeProcThreadAttributeList(ptr::null_mut(), Self::CAPACITY, 0, &raw mut bytes);
            let mut buffer = vec![0usize; bytes.div_ceil(size_of::<usize>())];
            check(InitializeProcThreadAttributeList(
                buffer.as_mut_ptr().cast(),
                Self::CAPACITY,
                0,
                &raw mut bytes,
            ))?;
            Ok(Self { buffer, values: PhantomData })
        }
    }

    fn raw(&mut self) -> LPPROC_THREAD_ATTRIBUTE_LIST {
        self.buffer.as_mut_ptr().cast()
    }

    fn set<T>(&mut self, attribute: u32, value: &'a T) -> io::Result<()> {
        let value = ptr::from_ref(value).cast();
        // SAFETY: the list is initialised, and the value has that size and outlives it.
        check(unsafe {
            UpdateProcThreadAttribute(
                self.raw(),
                0,
                attribute as usize,
                value,
                size_of::<T>(),
                ptr::null_mut(),
                ptr::null(),
            )
        })
    }
}

impl Drop for Attributes<'_> {
    fn drop(&mut self) {
        // SAFETY: the list is initialised, and is not used again.
        unsafe { DeleteProcThreadAttributeList(self.raw()) };
    }
}
