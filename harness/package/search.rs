//! Where the loader looks for a driver's libraries, once the packages are installed.

use itertools::Itertools;
use wildmatch::WildMatch;

use super::library::{self, MACHINES};
use super::names;
use super::relations::{Follow, Reach};
use super::scripts::{Link, Scripts};
use super::set::{Format, Set};
use super::tree::{Kind, Node, Tree, split};
use crate::binary::Elf;
use crate::binary::driver::{BACKEND, LIBCUDA};

/// Programs on NixOS have this in their run path.
const NIXOS: &str = "/run/opengl-driver/lib";

#[derive(Debug, Default)]
pub struct Search {
    /// Real paths, in the loader's order.
    pub folders: Vec<String>,
    /// What scripts add to those folders.
    pub links: Vec<Link>,
    /// Libraries that an installed system has in those folders, and that ldconfig has not seen.
    pub uncached: Vec<String>,
    /// What had to be taken on trust, and why.
    pub assumed: Option<String>,
    /// Whether `links` stand in for those of a vendor's archive, which nothing in it makes.
    pub is_unlinked: bool,
}

impl Search {
    pub fn of(set: &Set, libcuda: &Node, elf: &Elf) -> Self {
        let format = set.owner(&libcuda.entry).format;
        let homes = homes(&set.tree, libcuda);
        if !is_rooted(format, libcuda) {
            return Self::beside(set, libcuda, homes);
        }
        let triplet = library::machine(elf).map_or("", |machine| machine.triplet);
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
            search.assume_compat(&homes);
            return search;
        }
        let scripts = Scripts::of(set, triplet);
        search.add_links(set, &scripts, libcuda);
        if !homes.iter().any(|home| search.folders.contains(home)) {
            search.assume_compat(&homes);
            search.assume_registered(set, &scripts, libcuda, triplet);
        }
        search
    }

    /// For files that are installed wherever their user likes.
    fn beside(set: &Set, libcuda: &Node, mut folders: Vec<String>) -> Self {
        let home = libcuda.folder();
        // Where the back end comes by itself, its folder is as free as libcuda's.
        let with_libcuda: Vec<_> = set.tree.named(|name| names::is_of(name, LIBCUDA));
        let mut apart = set.tree.named(|name| name == BACKEND);
        apart.retain(|node| with_libcuda.iter().all(|it| it.entry.package != node.entry.package));
        folders.extend(apart.iter().map(|node| node.folder().to_owned()).filter(|it| it != home));
        let package = set.owner(&libcuda.entry);
        let why = match package.format {
            Format::Conda => "conda leaves it off that path by design",
            Format::Nix => "NixOS links it from /run/opengl-driver",
            Format::Installer => "the installer picks the folder",
            _ => "nothing says where it is installed",
        };
        let assumed = format!("whether the loader searches {home}/: {why}");
        let mut search = Self { folders, assumed: Some(assumed), ..Self::default() };
        let has_links = set
            .tree
            .named(names::is_cuda_library)
            .iter()
            .any(|node| node.folder() == home && matches!(node.entry.kind, Kind::Link(_)));
        let is_the_vendors =
            package.name.contains("nvidia_driver-") || home.contains("nvidia_driver-");
        if is_the_vendors && !has_links {
            search.is_unlinked = true;
            search.assumed = Some("the soname links: NVIDIA's archive comes without them".into());
            search.links = guessed_links(&set.tree, home, home, |_| true);
        }
        search
    }

    fn add_links(&mut self, set: &Set, scripts: &Scripts, libcuda: &Node) {
        for Link { path, target } in &scripts.links {
            let (folder, name) = split(path);
            let Some(folder) = set.tree.real_path(folder) else { continue };
            if self.folders.contains(&folder) {
                self.links.push(Link { path: format!("{folder}/{name}"), target: target.clone() });
            }
        }
        let mut guessed = guessed_links(&set.tree, libcuda.folder(), &self.folders[0], |stem| {
            scripts.may_link(stem)
        });
        let is_shipped = |link: &Link| {
            let name = split(&link.path).1;
            self.folders.iter().any(|folder| set.tree.file(&format!("{folder}/{name}")).is_some())
        };
        guessed.retain(|link| !is_shipped(link));
        if !guessed.is_empty() {
            self.assumed =
                Some("the links that an installation script makes: it is not run".into());
        }
        self.links.extend(guessed);
    }

    fn assume_compat(&mut self, homes: &[String]) {
        let is_off_path = |home: &&String| home.contains("compat") && !self.folders.contains(home);
        if let Some(home) = homes.iter().find(is_off_path) {
            self.assume(home, "a forward-compatibility driver is off that path by design");
        }
    }

    /// For a folder that something unseen may put on the loader's path.
    fn assume_registered(&mut self, set: &Set, scripts: &Scripts, libcuda: &Node, triplet: &str) {
        let home = libcuda.folder();
        let leads_home =
            |link: &Link| set.tree.real_path(split(&link.target).0).as_deref() == Some(home);
        let reach = Reach::of(set, libcuda.entry.package.unwrap_or_default(), Follow::Required);
        let may_configure = |name: &&String| {
            names::is_of_the_driver(name) && (name.contains("common") || name.contains("config"))
        };
        if scripts.may_register(home) {
            self.assume(home, "an installation script may see to it, and is not run");
        } else if self.assumed.is_some() || self.links.iter().any(leads_home) {
            // The set has the script that links this folder, so what it leaves out is not linked.
        } else if split(home).0.ends_with(&format!("/lib/{triplet}/nvidia")) {
            self.assume(home, "Debian's nvidia-alternative links it, and is not in the set");
        } else if let Some(name) = reach.outside.iter().find(may_configure) {
            self.assume(home, &format!("{name} may see to it, and is not in the set"));
        }
    }

    fn assume(&mut self, home: &str, why: &str) {
        self.folders.insert(0, home.to_owned());
        self.assumed = Some(format!("whether the loader finds what is in {home}/: {why}"));
    }
}

/// The folders whose `libcuda.so.1` leads to `libcuda`, or else its own.
fn homes(tree: &Tree, libcuda: &Node) -> Vec<String> {
    let leads_there =
        |link: &&Node| tree.file(&link.path).is_some_and(|it| it.path == libcuda.path);
    let links = tree.named(|name| name == LIBCUDA);
    let homes: Vec<_> = links.iter().filter(leads_there).map(|it| it.folder().to_owned()).collect();
    if homes.is_empty() { vec![libcuda.folder().to_owned()] } else { homes }
}

/// Whether its path is the one that it has when installed.
fn is_rooted(format: Format, libcuda: &Node) -> bool {
    match format {
        Format::Plain => ["/usr/", "/opt/"].iter().any(|top| libcuda.path.starts_with(top)),
        _ => format.is_of_a_distribution() || format == Format::System,
    }
}

/// A soname link in `folder` for each driver library in `home` whose stem is `wanted`.
fn guessed_links(
    tree: &Tree,
    home: &str,
    folder: &str,
    wanted: impl Fn(&str) -> bool,
) -> Vec<Link> {
    let link = |name: String| {
        let soname = names::soname_of(&name).filter(|_| names::stem(&name).is_some_and(&wanted))?;
        Some(Link { path: format!("{folder}/{soname}"), target: format!("{home}/{name}") })
    };
    tree.names_in(home).into_iter().filter_map(link).collect()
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
    let names = tree.names_in(folder).into_iter().filter(|it| WildMatch::new(pattern).matches(it));
    let files = names.filter_map(|name| tree.file(&format!("{folder}/{name}")));
    files.filter_map(|file| file.entry.text()).join("\n")
}

/// The loader knows of the `configured` folders through `ld.so.cache` alone.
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

/// Where an installed system may have a driver, of any architecture.
pub fn every_folder(tree: &Tree) -> Vec<String> {
    let mut folders = configured(tree);
    for machine in &MACHINES {
        for is_64_bit in [true, false] {
            folders.extend(built_in(Format::System, is_64_bit, machine.triplet));
        }
    }
    folders.push("/usr/local/cuda/compat".into());
    real_folders(tree, &folders)
}
