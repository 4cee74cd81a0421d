//! The drivers in a set of packages: one for each libcuda, with the libraries that the loader would
//! find for it.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use warpcheck_core::binary::driver::{LIBCUDA, version_in_name};
use warpcheck_core::binary::follow_needed;
use warpcheck_core::catalogue::Distro;
use warpcheck_core::support::{Error, Result, Version};

use super::library::{LibcudaStrings, Library};
use super::loader_path::LoaderPath;
use super::names;
use super::set::{Format, Package, PackageSet};
use super::tree::{Kind, LINK_LIMIT, Node, Tree, split};

pub struct Driver<'a> {
    pub set: &'a PackageSet,
    pub libcuda: Library,
    pub text: LibcudaStrings,
    pub version: Option<Version>,
    pub loader_path: LoaderPath,
    /// The folders of the set's other drivers for this architecture. Their libraries never count
    /// for this driver.
    other_folders: BTreeSet<String>,
}

pub struct Drivers<'a> {
    pub usable: Vec<Driver<'a>>,
    /// What is wrong with each libcuda that is not a valid library.
    pub broken: Vec<String>,
}

/// The file that the loader opens for a name.
pub struct Found {
    /// The path of the name in a folder that the loader searches.
    pub path: String,
    pub node: Node,
    pub library: Result<Library, String>,
}

/// The libraries that the loader loads along with a library.
#[derive(Default)]
pub struct Closure {
    /// The libraries that the set ships, by soname.
    pub shipped: BTreeMap<String, Library>,
    /// Each soname that the set lacks, and a library that needs it.
    pub others: BTreeMap<String, Node>,
    /// The parts of the C library that are in the set, as they are in an installed system.
    pub c_library: BTreeSet<String>,
    /// What is wrong with each needed file of the set that is not a valid library.
    pub broken: Vec<String>,
}

impl<'a> Drivers<'a> {
    /// A set with no libcuda is bad input.
    pub fn of(set: &'a PackageSet) -> Result<Self> {
        let drivers = Self::if_any(set)?;
        if drivers.usable.is_empty() && drivers.broken.is_empty() {
            return Err(Error::input(format!("no libcuda in {}; {}", set.sources(), hint(set))));
        }
        Ok(drivers)
    }

    pub fn if_any(set: &'a PackageSet) -> Result<Self> {
        let (mut libraries, mut broken) = (Vec::new(), Vec::new());
        for node in libcuda_files(set) {
            match Library::read(&node) {
                Ok(library) => libraries.push(library),
                Err(why) => broken.push(format!("{} {why}", node.path)),
            }
        }
        if libraries.is_empty() && broken.is_empty() {
            let links = set.tree.named(|name| name == LIBCUDA);
            let links = links.iter().filter(|link| !is_stub_or_debug_file(link));
            broken.extend(links.map(|link| format!("{} leads to no file", link.path)));
        }
        let usable = libraries.iter().map(|libcuda| Driver::new(set, libcuda, &libraries));
        let mut usable = usable.collect::<Result<Vec<_>>>()?;
        // A system may hold drivers besides the one that is selected.
        if usable.iter().any(|it| it.libcuda.elf.is_64_bit && it.is_found()) {
            usable.retain(|it| it.package().format != Format::System || it.is_found());
        }
        Ok(Self { usable, broken })
    }

    /// The driver that a program on this machine would most likely use.
    pub fn preferred(&self) -> Option<&Driver<'a>> {
        let own = warpcheck_core::binary::Elf::read("/proc/self/exe").unwrap_or_default();
        self.usable.iter().max_by_key(|driver| {
            let (elf, is_proven) = (&driver.libcuda.elf, driver.loader_path.assumed.is_none());
            (elf.fits(&own), elf.is_64_bit, driver.is_found(), is_proven, &driver.version)
        })
    }
}

/// The user's likeliest mistake, when a set has no libcuda.
fn hint(set: &PackageSet) -> String {
    let ends = [".deb", ".rpm", ".pkg.tar.zst", ".conda", ".run"];
    let inner = ends.iter().find(|end| !set.tree.named(|name| name.ends_with(*end)).is_empty());
    match (&set.packages[..], inner) {
        ([only], _) if only.format == Format::System => "no driver is installed there".into(),
        ([only], Some(end)) if only.source.is_dir() => {
            format!("name the packages in it, as in {}", only.source.join(format!("*{end}")))
        }
        _ => "name the package that has it together with the others".into(),
    }
}

/// Whether the file is a toolkit's stub for linking, or separate debug information.
fn is_stub_or_debug_file(node: &Node) -> bool {
    node.folder().contains("/stubs") || node.folder().contains("/lib/debug/")
}

/// One libcuda for each folder: the file that the soname leads to, or else the last one by name.
fn libcuda_files(set: &PackageSet) -> Vec<Node> {
    let mut named = set.tree.named(|name| names::is_of(name, LIBCUDA));
    named.retain(|node| !is_stub_or_debug_file(node));
    named.sort_by_key(|node| node.name() == LIBCUDA);
    let files = named.iter().rev().filter_map(|node| set.tree.file(&node.path));
    files.unique_by(|file| file.folder().to_owned()).collect()
}

impl<'a> Driver<'a> {
    fn new(set: &'a PackageSet, libcuda: &Library, all: &[Library]) -> Result<Self> {
        let text = LibcudaStrings::of(libcuda)?;
        let version = text.version.clone().or_else(|| version_of(set, &libcuda.node));
        let other_folders =
            all.iter().filter(|it| it.elf.fits(&libcuda.elf)).map(|it| it.node.folder());
        let other_folders =
            other_folders.filter(|it| *it != libcuda.node.folder()).map(Into::into).collect();
        let loader_path = LoaderPath::of(set, &libcuda.node, &libcuda.elf);
        Ok(Self { set, libcuda: libcuda.clone(), text, version, loader_path, other_folders })
    }

    pub fn package(&self) -> &'a Package {
        self.set.owner(&self.libcuda.node.entry)
    }

    pub fn distro(&self) -> Distro {
        let release = self.set.tree.file("/etc/os-release").and_then(|file| file.entry.text());
        release.map_or_else(|| self.package().distro(), |text| Distro::from_os_release(&text))
    }

    fn is_found(&self) -> bool {
        self.find(LIBCUDA).is_some()
    }

    /// The file that the loader opens when a program asks for libcuda, or when libcuda asks for
    /// another library. Like the loader, this skips libraries of other architectures.
    pub fn find(&self, name: &str) -> Option<Found> {
        let own =
            if name == LIBCUDA { Vec::new() } else { run_path(&self.set.tree, &self.libcuda) };
        self.find_with_run_path(&own, name)
    }

    fn find_with_run_path(&self, run_path: &[String], name: &str) -> Option<Found> {
        let inside = |folder: &String| (format!("{folder}/{name}"), format!("{folder}/{name}"));
        let shipped = run_path.iter().chain(&self.loader_path.folders).map(inside);
        let shipped = shipped.filter(|(path, _)| !self.loader_path.uncached.contains(path));
        let shipped = shipped.filter(|(path, _)| !self.loader_path.removed.contains(path));
        let linked = self.loader_path.links.iter().filter(|link| split(&link.path).1 == name);
        let linked = linked.map(|link| (link.path.clone(), link.target.clone()));
        shipped.chain(linked).find_map(|(path, target)| {
            let node = self.set.tree.file(&target).filter(|it| {
                !self.other_folders.contains(it.folder())
                    && !self.loader_path.removed.contains(&it.path)
            })?;
            let library = Library::read(&node);
            let is_foreign = library.as_ref().is_ok_and(|it| !it.elf.fits(&self.libcuda.elf));
            (!is_foreign).then_some(Found { path, node, library })
        })
    }

    /// The set's files and links of one library that may be meant for this driver, whether or not
    /// the loader finds them.
    pub fn entries_of(&self, soname: &str) -> Vec<Node> {
        let mut named = self.set.tree.named(|name| names::is_of(name, soname));
        named.retain(|node| {
            !is_stub_or_debug_file(node) && !self.other_folders.contains(node.folder())
        });
        named.retain(|node| {
            let is_foreign = |it: Library| !it.elf.fits(&self.libcuda.elf);
            let file = self.set.tree.file(&node.path);
            self.is_beside_libcuda(node)
                || !file.is_some_and(|it| Library::read(&it).is_ok_and(is_foreign))
        });
        named
    }

    pub fn is_beside_libcuda(&self, node: &Node) -> bool {
        node.folder() == self.libcuda.node.folder()
    }

    pub fn closure(&self, start: &Library) -> Closure {
        closure(start, |it, soname| self.find_with_run_path(&run_path(&self.set.tree, it), soname))
    }

    /// The packages that must all be installed for the loader to find a library: those with its
    /// file, with each link on the way there, and with a script that makes such a link.
    pub fn packages_behind(&self, found: &Found) -> BTreeSet<usize> {
        let (tree, mut path) = (&self.set.tree, found.path.clone());
        let mut packages = BTreeSet::from_iter(found.node.entry.package);
        for _ in 0..LINK_LIMIT {
            let made = self.loader_path.links.iter().find(|link| link.path == path);
            let (package, target) = match (tree.get(&path).map(|it| (it.package, it.kind)), made) {
                (Some((package, Kind::Link(target))), _) => (package, target),
                (None, Some(link)) => (link.package, link.target.clone()),
                _ => break,
            };
            packages.extend(package);
            let target = if target.starts_with('/') {
                target
            } else {
                format!("{}/{target}", split(&path).0)
            };
            let (folder, name) = split(&target);
            path = format!("{}/{name}", tree.real_path(folder).unwrap_or_default());
        }
        packages
    }
}

/// The real paths of the folders in a library's run path, which the loader searches first.
pub fn run_path(tree: &Tree, library: &Library) -> Vec<String> {
    let origin = format!("{}/", library.node.folder());
    let folders = library.elf.run_path_from(&origin).filter(|it| it.starts_with('/'));
    folders.filter_map(|folder| tree.real_path(&folder)).collect()
}

/// `find` gives the file that the loader opens when a library asks for a soname.
pub fn closure(start: &Library, find: impl Fn(&Library, &str) -> Option<Found>) -> Closure {
    let mut closure = Closure::default();
    let find_all = |library: &Library, sonames: Vec<&String>| {
        let mut unread = Vec::new();
        for soname in sonames {
            let found = find(library, soname).filter(|_| !soname.contains('/'));
            match found {
                Some(_) if names::is_c_library(soname) => {
                    closure.c_library.insert(soname.clone());
                }
                Some(Found { library: Ok(needed), .. }) => {
                    unread.push(needed.clone());
                    closure.shipped.insert(soname.clone(), needed);
                }
                Some(Found { library: Err(why), node, .. }) => {
                    closure.broken.push(format!("{} {why}", node.path));
                }
                None => _ = closure.others.insert(soname.clone(), library.node.clone()),
            }
        }
        unread
    };
    follow_needed(start.clone(), |library| &library.elf, find_all);
    closure
}

/// The version that a file claims: by its name, or else by its package's.
pub fn version_of(set: &PackageSet, file: &Node) -> Option<Version> {
    version_in_name(&file.path).or_else(|| names::driver_version(&set.owner(&file.entry).version))
}
