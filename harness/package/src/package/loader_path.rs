//! Where the loader looks for a driver's libraries, once the packages are installed.

use itertools::Itertools;
use warpcheck_core::binary::Elf;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA};

use super::installation::{Follow, Installation};
use super::library::{self, CPU_ARCHS};
use super::names;
use super::scripts::{Link, Scripts};
use super::set::{Format, PackageSet};
use super::tree::{Kind, Node, Tree, split};

/// Programs on NixOS have this folder in their run path.
const NIXOS: &str = "/run/opengl-driver/lib";

#[derive(Debug, Default)]
pub struct LoaderPath {
    /// The real paths of the searched folders, in the loader's order.
    pub folders: Vec<String>,
    /// The links that installation scripts add to those folders.
    pub links: Vec<Link>,
    /// Libraries that an installed system has in those folders, but that are not in `ld.so.cache`.
    pub uncached: Vec<String>,
    /// Files and links of the set that its scripts remove.
    pub removed: Vec<String>,
    /// What had to be assumed, and why it could not be checked.
    pub assumed: Option<String>,
    /// Whether `links` are guessed, because the package is NVIDIA's archive, which ships no links.
    pub has_guessed_links: bool,
}

impl LoaderPath {
    pub fn of(set: &PackageSet, libcuda: &Node, elf: &Elf) -> Self {
        let format = set.owner(&libcuda.entry).format;
        let cuda_dirs = libcuda_folders(&set.tree, libcuda);
        if !is_rooted(format, libcuda) {
            return Self::beside(set, libcuda, cuda_dirs);
        }
        let triplet = library::cpu_arch(elf).map_or("", |arch| arch.triplet);
        let mut built_in = real_folders(&set.tree, &built_in(format, elf.is_64_bit, triplet));
        let has_libc = |folder: &String| set.tree.file(&format!("{folder}/libc.so.6")).is_some();
        if format == Format::System && built_in.iter().any(has_libc) {
            // Which distribution's folders count shows in where the C library is.
            built_in.retain(|folder| has_libc(folder) || folder.ends_with("/lib"));
        }
        let mut configured = real_folders(&set.tree, &configured(&set.tree));
        configured.retain(|folder| !built_in.contains(folder));
        let mut search = Self { folders: [&configured[..], &built_in].concat(), ..Self::default() };
        if format == Format::System {
            search.uncached = uncached(&set.tree, &configured);
            search.assume_compat(&cuda_dirs);
            return search;
        }
        let scripts = Scripts::of(set, triplet);
        search.add_links(set, &scripts, libcuda);
        if !cuda_dirs.iter().any(|cuda_dir| search.folders.contains(cuda_dir)) {
            search.assume_compat(&cuda_dirs);
            search.assume_registered(set, &scripts, libcuda, triplet);
        }
        search
    }

    /// The search path for files that the user may install anywhere: libcuda's own folder.
    fn beside(set: &PackageSet, libcuda: &Node, mut folders: Vec<String>) -> Self {
        let cuda_dir = libcuda.folder();
        // If the back end comes in a package of its own, its folder is assumed to be searched too.
        let with_libcuda: Vec<_> = set.tree.named(|name| names::is_of(name, LIBCUDA));
        let mut apart = set.tree.named(|name| name == BACKEND);
        apart.retain(|node| with_libcuda.iter().all(|it| it.entry.package != node.entry.package));
        folders
            .extend(apart.iter().map(|node| node.folder().to_owned()).filter(|it| it != cuda_dir));
        let package = set.owner(&libcuda.entry);
        let why = match package.format {
            Format::Conda => "conda leaves it off that path by design",
            Format::Nix => "NixOS links it from /run/opengl-driver",
            Format::Installer => "the installer picks the folder",
            _ => "nothing says where it is installed",
        };
        let assumed = format!("whether the loader searches {cuda_dir}/: {why}");
        let mut search = Self { folders, assumed: Some(assumed), ..Self::default() };
        let has_links = set
            .tree
            .named(names::is_cuda_library)
            .iter()
            .any(|node| node.folder() == cuda_dir && matches!(node.entry.kind, Kind::Link(_)));
        let is_the_vendors =
            package.name.contains("nvidia_driver-") || cuda_dir.contains("nvidia_driver-");
        if is_the_vendors && !has_links {
            search.has_guessed_links = true;
            search.assumed = Some("the soname links: NVIDIA's archive comes without them".into());
            search.links = guessed_links(&set.tree, cuda_dir, cuda_dir, |_| true);
        }
        search
    }

    fn add_links(&mut self, set: &PackageSet, scripts: &Scripts, libcuda: &Node) {
        let real = |path: &String| {
            Some(format!("{}/{}", set.tree.real_path(split(path).0)?, split(path).1))
        };
        self.removed = scripts.removed.iter().filter_map(real).collect();
        if names::stem(BACKEND).is_some_and(|stem| scripts.may_remove(stem)) {
            self.assumed = Some("what an installation script removes: it is not run".into());
        }
        for link in &scripts.links {
            let (folder, name) = split(&link.path);
            let Some(folder) = set.tree.real_path(folder) else { continue };
            if self.folders.contains(&folder) {
                self.links.push(Link { path: format!("{folder}/{name}"), ..link.clone() });
            }
        }
        let mut guessed = guessed_links(&set.tree, libcuda.folder(), &self.folders[0], |stem| {
            scripts.may_link(stem)
        });
        let is_shipped = |link: &Link| {
            let name = split(&link.path).1;
            let mut paths = self.folders.iter().map(|folder| format!("{folder}/{name}"));
            paths.any(|path| set.tree.file(&path).is_some() && !self.removed.contains(&path))
                || self.links.iter().any(|made| split(&made.path).1 == name)
        };
        guessed.retain(|link| !is_shipped(link));
        if !guessed.is_empty() {
            self.assumed =
                Some("the links that an installation script makes: it is not run".into());
        }
        self.links.extend(guessed);
    }

    fn assume_compat(&mut self, cuda_dirs: &[String]) {
        let is_off_path =
            |cuda_dir: &&String| cuda_dir.contains("compat") && !self.folders.contains(cuda_dir);
        if let Some(cuda_dir) = cuda_dirs.iter().find(is_off_path) {
            self.assume(cuda_dir, "a forward-compatibility driver is off that path by design");
        }
    }

    /// Assumes that libcuda's folder is searched, if a script or a package outside the set may add
    /// it to the loader's path.
    fn assume_registered(
        &mut self,
        set: &PackageSet,
        scripts: &Scripts,
        libcuda: &Node,
        triplet: &str,
    ) {
        let cuda_dir = libcuda.folder();
        let leads_to_libcuda =
            |link: &Link| set.tree.real_path(split(&link.target).0).as_deref() == Some(cuda_dir);
        let installed =
            Installation::of(set, libcuda.entry.package.unwrap_or_default(), Follow::Required);
        let may_configure = |name: &&String| {
            names::is_of_the_driver(name) && (name.contains("common") || name.contains("config"))
        };
        if scripts.may_register(cuda_dir) {
            self.assume(
                cuda_dir,
                "an installation script may add it to the loader's path, and is not run",
            );
        } else if self.assumed.is_some() || self.links.iter().any(leads_to_libcuda) {
            // The set includes the script that links this folder, so a library that the script
            // omits is not linked.
        } else if split(cuda_dir).0.ends_with(&format!("/lib/{triplet}/nvidia")) {
            self.assume(cuda_dir, "Debian's nvidia-alternative links it, and is not in the set");
        } else if let Some(name) = installed.external.iter().find(may_configure) {
            self.assume(
                cuda_dir,
                &format!("{name} may add it to the loader's path, and is not in the set"),
            );
        }
    }

    fn assume(&mut self, cuda_dir: &str, why: &str) {
        self.folders.insert(0, cuda_dir.to_owned());
        self.assumed = Some(format!("whether the loader finds what is in {cuda_dir}/: {why}"));
    }
}

/// The folders that the loader searches for the libraries of the program `file`, after its run path.
pub fn of_program(set: &PackageSet, file: &Node, elf: &Elf) -> Vec<String> {
    let format = set.owner(&file.entry).format;
    let mut folders = Vec::new();
    if is_rooted(format, file) {
        let triplet = library::cpu_arch(elf).map_or("", |arch| arch.triplet);
        folders = [configured(&set.tree), built_in(format, elf.is_64_bit, triplet)].concat();
    } else if format == Format::Plain {
        // The user of an unpacked toolkit puts these on `LD_LIBRARY_PATH`.
        folders = ["lib", "lib64"].map(|lib| format!("{}/{lib}", split(file.folder()).0)).into();
    }
    real_folders(&set.tree, &folders)
}

/// The folders whose `libcuda.so.1` leads to `libcuda`, or else the folder of `libcuda` itself.
fn libcuda_folders(tree: &Tree, libcuda: &Node) -> Vec<String> {
    let leads_there =
        |link: &&Node| tree.file(&link.path).is_some_and(|it| it.path == libcuda.path);
    let links = tree.named(|name| name == LIBCUDA);
    let cuda_dirs: Vec<_> =
        links.iter().filter(leads_there).map(|it| it.folder().to_owned()).collect();
    if cuda_dirs.is_empty() { vec![libcuda.folder().to_owned()] } else { cuda_dirs }
}

/// Whether a file's path in the package is the path that it has once installed.
fn is_rooted(format: Format, file: &Node) -> bool {
    match format {
        Format::Plain => ["/usr/", "/opt/"].iter().any(|top| file.path.starts_with(top)),
        _ => format.is_distribution_package() || format == Format::System,
    }
}

/// A soname link in `folder` for each driver library in `cuda_dir` whose stem is `wanted`.
fn guessed_links(
    tree: &Tree,
    cuda_dir: &str,
    folder: &str,
    wanted: impl Fn(&str) -> bool,
) -> Vec<Link> {
    let link = |name: String| {
        let soname = names::soname_of(&name).filter(|_| names::stem(&name).is_some_and(&wanted))?;
        Some(Link {
            path: format!("{folder}/{soname}"),
            target: format!("{cuda_dir}/{name}"),
            package: None,
        })
    };
    tree.names_in(cuda_dir).into_iter().filter_map(link).collect()
}

/// What a distribution's loader searches with no help from the packages.
fn built_in(format: Format, is_64_bit: bool, triplet: &str) -> Vec<String> {
    let multiarch = format!("lib/{triplet}");
    let below_usr: &[&str] = match (format, is_64_bit) {
        (Format::Deb, true) => &[&multiarch, "lib"],
        (Format::Deb, false) => &[&multiarch, "lib32", "lib"],
        (Format::Rpm, true) => &["lib64", "lib"],
        (Format::Rpm, false) => &["lib"],
        (Format::Pacman, true) => &["lib", "lib64"],
        (Format::Pacman, false) => &["lib32"],
        (_, true) => &[&multiarch, "lib64", "lib"],
        (_, false) => &[&multiarch, "lib32", "lib"],
    };
    let both = below_usr.iter().flat_map(|it| [format!("/usr/{it}"), format!("/{it}")]);
    let mut folders: Vec<_> = both.collect();
    match format {
        Format::System => folders.push(NIXOS.into()),
        Format::Deb | Format::Plain => {
            folders.extend([format!("/usr/local/{multiarch}"), "/usr/local/lib".into()]);
        }
        _ => {}
    }
    folders
}

/// The folders in `ld.so.conf`, in what it includes, and in `ld.so.conf.d`.
fn configured(tree: &Tree) -> Vec<String> {
    let mut patterns = vec!["/etc/ld.so.conf".to_owned(), "/etc/ld.so.conf.d/*.conf".to_owned()];
    let mut folders = Vec::new();
    let mut next = 0;
    while let Some(pattern) = patterns.get(next).filter(|_| next < 100).cloned() {
        next += 1;
        for line in matching_text(tree, &pattern).lines() {
            let line = line.split('#').next().unwrap_or_default().trim();
            match line.strip_prefix("include").map(str::trim) {
                Some(included) if included.starts_with('/') => patterns.push(included.into()),
                Some(included) => patterns.push(format!("/etc/{included}")),
                None if line.starts_with('/') => folders.push(line.to_owned()),
                None => {}
            }
        }
        patterns = patterns.into_iter().unique().collect();
    }
    folders
}

fn matching_text(tree: &Tree, pattern: &str) -> String {
    let (folder, pattern) = split(pattern);
    // As in ldconfig, a pattern that is not a valid glob is taken as a plain name.
    let glob = glob::Pattern::new(pattern);
    let matches = |name: &String| glob.as_ref().map_or(name == pattern, |glob| glob.matches(name));
    let names = tree.names_in(folder).into_iter().filter(matches);
    let files = names.filter_map(|name| tree.file(&format!("{folder}/{name}")));
    files.filter_map(|file| file.entry.text()).join("\n")
}

/// The libraries that the loader misses in the `configured` folders, which it knows only through
/// `ld.so.cache`.
fn uncached(tree: &Tree, configured: &[String]) -> Vec<String> {
    let Some(cache) = tree.file("/etc/ld.so.cache").and_then(|file| file.entry.text()) else {
        return Vec::new();
    };
    let unknown = [LIBCUDA, BACKEND].into_iter().filter(|soname| !cache.contains(soname));
    unknown.cartesian_product(configured).map(|(name, folder)| format!("{folder}/{name}")).collect()
}

fn real_folders(tree: &Tree, folders: &[String]) -> Vec<String> {
    folders.iter().filter_map(|folder| tree.real_path(folder)).unique().collect()
}

/// The folders in which an installed system may have a driver, for any architecture.
pub fn every_folder(tree: &Tree) -> Vec<String> {
    let mut folders = configured(tree);
    for arch in &CPU_ARCHS {
        for is_64_bit in [true, false] {
            folders.extend(built_in(Format::System, is_64_bit, arch.triplet));
        }
    }
    folders.push("/usr/local/cuda/compat".into());
    real_folders(tree, &folders)
}
