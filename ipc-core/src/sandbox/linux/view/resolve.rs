//! Looks a plan's paths up on this host.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, FileType};
use std::io;
use std::path::{Component, Path, PathBuf};

use nix::errno::Errno;

use super::{Node, OWN_PROCESS, SCRATCH_ROOT, View};
use crate::sandbox::linux::attempt::descriptor_named;
use crate::sandbox::linux::plan::{Access, Plan};
use crate::sandbox::linux::{cannot_open, public};

/// The symbolic links that one path may lead through, as in the kernel.
pub(crate) const MAX_LINKS: usize = 40;

/// The names beside a hidden one. Each takes a mount.
const MAX_NEIGHBOURS: usize = 4096;

/// What a child's scratch space is made of, if its plan has any.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Scratch<'a> {
    /// It stands in for `/tmp` and its like.
    Own,
    /// A directory of the host's, which only the variables lead to.
    Directory(&'a Path),
    None,
}

/// Where a path leads.
struct Route {
    end: PathBuf,
    /// `None` if nothing is there.
    kind: Option<FileType>,
    /// The links and directories on the way.
    steps: Vec<(PathBuf, Node)>,
}

impl View {
    /// A relative path starts from `base`. `directory` is the child's working directory.
    pub(crate) fn of(
        plan: &Plan,
        scratch: Scratch<'_>,
        base: &Path,
        directory: &Path,
    ) -> io::Result<Self> {
        let mut view = Self { directory: base.into(), ..Self::default() };
        let is_listed = plan.has_software();
        view.nodes.insert("/".into(), Node::Passage { is_listed });
        let mut secrets = Vec::new();
        for (path, access) in implied(plan, &mut secrets) {
            if let Ok(route @ Route { kind: Some(_), .. }) = view.follow(&path, is_listed) {
                view.grant(route, access);
            }
        }
        view.add_grants(plan)?;
        if let Scratch::Directory(path) = scratch {
            view.grant(view.follow(path, false)?, Access::Write);
        }
        // It may be gone, or be out of this user's reach.
        let reached = view.follow(directory, false).ok().filter(|route| route.kind.is_some());
        let Route { end, steps, .. } = reached.unwrap_or(Route {
            end: Path::new("/").join(directory).components().collect(),
            kind: None,
            steps: Vec::new(),
        });
        view.add_steps(steps);
        view.put(&end, Node::Passage { is_listed: end == Path::new("/") && is_listed }, false);

        view.open_up(Path::new("/"))?;
        if plan.has_software() {
            view.add_process(plan);
        }
        view.drop_what_is_covered();
        for path in plan.policy.hidden().chain(secrets.iter().map(|path| &**path)) {
            view.hide(path).map_err(|error| {
                io::Error::other(format!("{} cannot be hidden: {error}", path.display()))
            })?;
        }
        if plan.has_scratch() {
            view.add_scratch(plan, scratch);
        }
        view.directory = end.into();
        Ok(view)
    }

    fn add_grants(&mut self, plan: &Plan) -> io::Result<()> {
        let mut followed = Vec::new();
        // A child has its own streams, under those names too.
        for (path, access) in plan.granted().filter(|(path, _)| descriptor_named(path).is_none()) {
            let route = self.follow_granted(path)?;
            let links = route.steps.iter().filter(|step| matches!(step.1, Node::Link(_)));
            followed.extend(links.map(|(link, _)| (path, link.clone(), route.end.clone())));
            self.grant(route, access);
        }
        for path in &plan.own_files {
            self.grant(self.follow_granted(path.as_ref())?, Access::Read);
        }
        // An earlier child could have made such a link, to have a later one granted its target.
        for (path, link, end) in followed {
            let is_written =
                |it: &&Path| matches!(self.at(it), Some(Node::Host { access: Access::Write, .. }));
            if link.ancestors().filter(is_written).last().is_some_and(|it| !end.starts_with(it)) {
                return Err(io::Error::other(format!(
                    "the granted path {} leads through the link {}, which a sandbox may change; \
                     if {} is meant, grant that",
                    path.display(),
                    link.display(),
                    end.display()
                )));
            }
        }
        Ok(())
    }

    /// Fails if nothing is there.
    fn follow_granted(&self, path: &Path) -> io::Result<Route> {
        match self.follow(path, false) {
            Ok(Route { kind: None, .. }) => Err(cannot_open(path, Errno::ENOENT.into())),
            route => route.map_err(|error| cannot_open(path, error)),
        }
    }

    fn follow(&self, path: &Path, is_listed: bool) -> io::Result<Route> {
        if path.as_os_str().is_empty() {
            return Err(Errno::ENOENT.into());
        }
        let mut route = Route { end: "/".into(), kind: None, steps: Vec::new() };
        let (mut rest, mut links) = (names(&Path::new(&self.directory).join(path)), 0);
        while let Some(name) = rest.pop() {
            if name == ".." {
                route.end.pop();
                continue;
            }
            let next = route.end.join(name);
            let is_known = !rest.is_empty() && matches!(self.at(&next), Some(Node::Passage { .. }));
            match (!is_known).then(|| next.symlink_metadata()) {
                Some(Ok(found)) if found.is_symlink() => {
                    let target = next.read_link()?;
                    links += 1;
                    if links > MAX_LINKS {
                        return Err(Errno::ELOOP.into());
                    }
                    if target.is_absolute() {
                        route.end = "/".into();
                    }
                    rest.extend(names(&target));
                    route.steps.push((next, Node::Link(target.into())));
                    continue;
                }
                Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => {
                    route.end = rest.iter().rev().fold(next, |path, name| path.join(name));
                    return Ok(route);
                }
                Some(Err(error)) => return Err(error),
                Some(Ok(_)) if !rest.is_empty() => {
                    route.steps.push((next.clone(), Node::Passage { is_listed }));
                }
                Some(Ok(found)) => {
                    return Ok(Route { end: next, kind: Some(found.file_type()), ..route });
                }
                None => {}
            }
            route.end = next;
        }
        route.kind = Some(route.end.symlink_metadata()?.file_type());
        Ok(route)
    }

    /// Whether it has each of the links that `path` leads through on the host.
    pub(in crate::sandbox::linux) fn has_the_links_of(&self, path: &Path) -> bool {
        let steps = self.follow(path, false).map(|route| route.steps).unwrap_or_default();
        let mut links = steps.iter().filter(|step| matches!(step.1, Node::Link(_)));
        links.all(|(link, _)| self.shows(link) || link.starts_with("/proc"))
    }

    fn add_steps(&mut self, steps: Vec<(PathBuf, Node)>) {
        steps
            .into_iter()
            .for_each(|(path, node)| _ = self.nodes.entry(path.into()).or_insert(node));
    }

    fn grant(&mut self, route: Route, access: Access) {
        self.add_steps(route.steps);
        if let Some(kind) = route.kind {
            self.add_host(route.end, kind, access);
        }
    }

    fn add_host(&mut self, path: PathBuf, kind: FileType, access: Access) {
        let is_special = !kind.is_dir() && !kind.is_file();
        let access = if is_special { access.min(Access::Use) } else { access };
        let access = match self.at(&path) {
            Some(Node::Host { access: earlier, .. }) => access.max(*earlier),
            _ => access,
        };
        self.nodes.insert(path.into(), Node::Host { access, is_directory: kind.is_dir() });
    }

    /// Turns a directory of the host's into a passage, with a node for each name in it.
    fn open_up(&mut self, directory: &Path) -> io::Result<()> {
        let Some(&Node::Host { access, is_directory: true }) = self.at(directory) else {
            return Ok(());
        };
        self.nodes.insert(directory.into(), Node::Passage { is_listed: true });
        for (count, entry) in fs::read_dir(directory)?.enumerate() {
            let entry = entry?;
            // A name that is removed meanwhile has no type or target.
            let (path, Ok(kind)) = (entry.path(), entry.file_type()) else { continue };
            if count == MAX_NEIGHBOURS {
                let place = directory.display();
                return Err(io::Error::other(format!("{place} has over {MAX_NEIGHBOURS} names")));
            } else if kind.is_symlink() {
                let link = path.read_link().map(|target| (path.into(), Node::Link(target.into())));
                self.nodes.extend(link);
            } else {
                self.add_host(path, kind, access);
            }
        }
        Ok(())
    }

    /// Gives it `/proc/self`, unless it was granted the host's `/proc` by name.
    fn add_process(&mut self, plan: &Plan) {
        let proc = Path::new("/proc");
        if plan.granted().any(|(path, access)| path == proc && access >= Access::Read) {
            return;
        }
        if matches!(self.at(proc), Some(Node::Host { .. })) {
            self.nodes.insert(proc.into(), Node::Passage { is_listed: true });
        }
        let own = Path::new(OWN_PROCESS).canonicalize().unwrap_or(OWN_PROCESS.into());
        self.nodes.retain(|path, _| !Path::new(path).starts_with(&own) && path != OWN_PROCESS);
        self.put(Path::new(OWN_PROCESS), Node::Process, true);
        for (name, number) in [("fd", ""), ("stdin", "/0"), ("stdout", "/1"), ("stderr", "/2")] {
            let link = Node::Link(format!("{OWN_PROCESS}/fd{number}").into());
            self.put(&Path::new("/dev").join(name), link, true);
        }
    }

    /// Drops the nodes that a directory of the host's above them already gives.
    fn drop_what_is_covered(&mut self) {
        let mut kept = BTreeMap::new();
        for (path, node) in std::mem::take(&mut self.nodes) {
            let above = Path::new(&path).ancestors().skip(1).find_map(|above| {
                match kept.get(above.as_os_str()) {
                    Some(&Node::Host { access, .. }) => Some(access),
                    _ => None,
                }
            });
            let own = if let Node::Host { access, .. } = node { Some(access) } else { None };
            if above.is_none() || own > above {
                kept.insert(path, node);
            }
        }
        self.nodes = kept;
    }

    fn hide(&mut self, path: &Path) -> io::Result<()> {
        let Route { end, kind, steps } = self.follow(path, false)?;
        // A child could replace such a link, and so show its target to the next.
        let is_changeable = |(path, node): &&(PathBuf, Node)| {
            matches!(node, Node::Link(_)) && self.access(path) == Some(Access::Write)
        };
        if let Some((link, _)) = steps.iter().find(is_changeable) {
            let (link, end) = (link.display(), end.display());
            let advice = format!("a sandbox may change the link {link}; hide {end} instead");
            return Err(io::Error::other(advice));
        }
        if matches!(self.nearest(&end), Some((_, Node::Mask { .. }))) {
            return Ok(());
        }
        self.nodes.retain(|path, _| !Path::new(path).starts_with(&end));
        let mut above: Vec<_> = end.ancestors().skip(1).collect();
        above.reverse();
        if self.access(&end) != Some(Access::Write) {
            above.into_iter().try_for_each(|directory| self.open_up(directory))?;
            self.nodes.retain(|path, _| !Path::new(path).starts_with(&end));
            return Ok(());
        }
        // A passage would keep the files beside it from being made, renamed or removed.
        let kind = kind.ok_or_else(|| io::Error::other("inside a write grant, it must exist"))?;
        // A node cannot be renamed, so the next child finds the hidden file at the same path.
        above.retain(|directory| self.access(directory) == Some(Access::Write));
        let pinned = Node::Host { access: Access::Write, is_directory: true };
        self.nodes.extend(above.into_iter().map(|directory| (directory.into(), pinned.clone())));
        self.nodes.insert(end.into(), Node::Mask { is_directory: kind.is_dir() });
        Ok(())
    }

    fn add_scratch(&mut self, plan: &Plan, scratch: Scratch<'_>) {
        let root = match scratch {
            Scratch::Own => Path::new(SCRATCH_ROOT),
            Scratch::Directory(path) => path,
            Scratch::None => return,
        };
        let (mut temp, home) = (root.join("tmp"), root.join("home"));
        if let Scratch::Own = scratch {
            let places = [
                (&*temp, "tmp"),
                (&home, "home"),
                ("/tmp".as_ref(), "tmp"),
                ("/dev/shm".as_ref(), "shm"),
            ];
            for (path, part) in &places[..if plan.is_tolerant() { places.len() } else { 1 }] {
                // Landlock gives all beneath a directory that directory's rights, and no mount can
                // keep a file from being read.
                let is_only_listed =
                    |node: &Node| matches!(node, Node::Host { access: Access::List, .. });
                // Nothing can be mounted on a name that a granted directory lacks.
                let has_no_place = self.is_inside_the_host(path) && !path.exists();
                if !has_no_place && !self.beneath(path).any(|(_, node)| is_only_listed(node)) {
                    self.put(path, Node::Scratch((*part).into()), true);
                }
            }
            if matches!(self.at("/tmp".as_ref()), Some(Node::Scratch(_))) {
                temp = "/tmp".into();
            }
        }
        self.variables.push(("TMPDIR".into(), temp.into()));
        if plan.is_tolerant() && !plan.environment().iter().any(|(name, _)| name == "HOME") {
            self.variables.push(("HOME".into(), home.into()));
        }
    }
}

/// The names in `path`, last first.
pub(crate) fn names(path: &Path) -> Vec<OsString> {
    let is_name =
        |part: &Component<'_>| matches!(part, Component::Normal(_) | Component::ParentDir);
    path.components().rev().filter(is_name).map(|part| part.as_os_str().into()).collect()
}

/// The public paths, with their patterns spelled out. It adds those to keep back to `secrets`.
fn implied(plan: &Plan, secrets: &mut Vec<PathBuf>) -> Vec<(PathBuf, Access)> {
    let (mut paths, mut settings) = (Vec::new(), None);
    for (path, access) in plan.implied() {
        let Some(start) = path.strip_suffix('*') else {
            paths.push((path.into(), access));
            continue;
        };
        let settings: &Vec<PathBuf> = settings.get_or_insert_with(|| {
            fs::read_dir("/etc").into_iter().flatten().flatten().map(|it| it.path()).collect()
        });
        let matches =
            |it: &&PathBuf| it.as_os_str().as_encoded_bytes().starts_with(start.as_bytes());
        for found in settings.iter().filter(matches) {
            secrets
                .extend(public::SECRETS.iter().map(|it| found.join(it)).filter(|it| it.exists()));
            paths.push((found.clone(), access));
        }
    }
    if plan.is_tolerant() {
        paths.extend(cgroup_limits().into_iter().map(|path| (path, Access::Read)));
    }
    paths
}

/// The files that give the limits of this process's cgroups, and of those above them.
fn cgroup_limits() -> Vec<PathBuf> {
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let mut files = Vec::new();
    for line in memberships.lines() {
        let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..] else { continue };
        let named = |(name, _): &&(&str, _)| controllers.split(',').any(|it| it == *name);
        let Some((controller, names)) = public::CGROUP_LIMITS.iter().find(named) else { continue };
        for cgroup in Path::new(path.trim_start_matches('/')).ancestors() {
            let directory = Path::new(public::CGROUPS).join(controller).join(cgroup);
            files.extend(names.iter().map(|name| directory.join(name)));
        }
    }
    files
}
