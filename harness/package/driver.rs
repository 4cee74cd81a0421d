//! The drivers in a set: one for each libcuda, with the libraries that its process would find.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use super::library::{Library, Text};
use super::names;
use super::search::Search;
use super::set::{Format, Package, Set};
use super::tree::{Node, split};
use crate::binary::driver::{LIBCUDA, version_in_name};
use crate::catalogue::Distro;
use crate::support::{Error, Result, Version};

pub struct Driver<'a> {
    pub set: &'a Set,
    pub libcuda: Library,
    pub text: Text,
    pub version: Option<Version>,
    pub search: Search,
    /// The folders of the set's other drivers of this architecture, which never serve this one.
    rivals: BTreeSet<String>,
}

pub struct Drivers<'a> {
    pub usable: Vec<Driver<'a>>,
    /// What is wrong with each libcuda that is no library.
    pub broken: Vec<String>,
}

/// What the loader opens for a name.
pub struct Found {
    /// The name in a searched folder.
    pub path: String,
    pub node: Node,
    pub library: Result<Library, String>,
}

/// What loading a library loads with it.
#[derive(Default)]
pub struct Closure {
    /// From the set, by soname.
    pub shipped: BTreeMap<String, Library>,
    /// Each soname that the set lacks, and a library that needs it.
    pub others: BTreeMap<String, Node>,
    /// The parts of the C library that the set has, as an installed system does.
    pub c_library: BTreeSet<String>,
    /// What is wrong with files of the set that are needed and are no libraries.
    pub broken: Vec<String>,
}

impl<'a> Drivers<'a> {
    /// A set with no libcuda is bad input.
    pub fn of(set: &'a Set) -> Result<Self> {
        let (mut libraries, mut broken) = (Vec::new(), Vec::new());
        for node in libcuda_files(set) {
            match Library::read(&node) {
                Ok(library) => libraries.push(library),
                Err(why) => broken.push(format!("{} {why}", node.path)),
            }
        }
        if libraries.is_empty() && broken.is_empty() {
            let links = set.tree.named(|name| name == LIBCUDA);
            let links = links.iter().filter(|link| !is_of_a_toolkit(link));
            broken.extend(links.map(|link| format!("{} leads to no file", link.path)));
        }
        if libraries.is_empty() && broken.is_empty() {
            return Err(Error::input(format!("no libcuda in {}; {}", set.sources(), hint(set))));
        }
        let usable = libraries.iter().map(|libcuda| Driver::new(set, libcuda, &libraries));
        let mut usable = usable.collect::<Result<Vec<_>>>()?;
        // A system may hold drivers besides the one that is selected.
        if usable.iter().any(|it| it.libcuda.elf.is_64_bit && it.is_found()) {
            usable.retain(|it| it.package().format != Format::System || it.is_found());
        }
        Ok(Self { usable, broken })
    }

    /// The one that a program on this machine would most likely use.
    pub fn foremost(&self) -> Option<&Driver<'a>> {
        let own = crate::binary::Elf::read("/proc/self/exe").unwrap_or_default();
        self.usable.iter().max_by_key(|driver| {
            let (elf, is_proven) = (&driver.libcuda.elf, driver.search.assumed.is_none());
            (elf.fits(&own), elf.is_64_bit, driver.is_found(), is_proven, &driver.version)
        })
    }
}

/// What may have gone wrong when a set has no libcuda.
fn hint(set: &Set) -> String {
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

/// A toolkit's stub for linking, or separate debug information.
fn is_of_a_toolkit(node: &Node) -> bool {
    node.folder().contains("/stubs") || node.folder().contains("/lib/debug/")
}

/// One file a folder: the one that the soname leads to, or else the last by name.
fn libcuda_files(set: &Set) -> Vec<Node> {
    let mut named = set.tree.named(|name| names::is_of(name, LIBCUDA));
    named.retain(|node| !is_of_a_toolkit(node));
    named.sort_by_key(|node| node.name() == LIBCUDA);
    let files = named.iter().rev().filter_map(|node| set.tree.file(&node.path));
    files.unique_by(|file| file.folder().to_owned()).collect()
}

impl<'a> Driver<'a> {
    fn new(set: &'a Set, libcuda: &Library, all: &[Library]) -> Result<Self> {
        let text = Text::of(libcuda)?;
        let version = text.version.clone().or_else(|| version_of(set, &libcuda.node));
        let rivals = all.iter().filter(|it| it.elf.fits(&libcuda.elf)).map(|it| it.node.folder());
        let rivals = rivals.filter(|it| *it != libcuda.node.folder()).map(Into::into).collect();
        let search = Search::of(set, &libcuda.node, &libcuda.elf);
        Ok(Self { set, libcuda: libcuda.clone(), text, version, search, rivals })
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

    /// What a program opens as libcuda, or what libcuda opens under another name. Like the
    /// loader, it passes over other architectures.
    pub fn find(&self, name: &str) -> Option<Found> {
        let run_path = if name == LIBCUDA { Vec::new() } else { self.run_path(&self.libcuda) };
        self.find_after(&run_path, name)
    }

    /// The real folders that a library searches first.
    pub fn run_path(&self, library: &Library) -> Vec<String> {
        let origin = format!("{}/", library.node.folder());
        let expand = |it: &String| it.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
        let folders = library.elf.run_path.iter().map(expand).filter(|it| it.starts_with('/'));
        folders.filter_map(|folder| self.set.tree.real_path(&folder)).collect()
    }

    fn find_after(&self, run_path: &[String], name: &str) -> Option<Found> {
        let inside = |folder: &String| (format!("{folder}/{name}"), format!("{folder}/{name}"));
        let shipped = run_path.iter().chain(&self.search.folders).map(inside);
        let shipped = shipped.filter(|(path, _)| !self.search.uncached.contains(path));
        let linked = self.search.links.iter().filter(|link| split(&link.path).1 == name);
        let linked = linked.map(|link| (link.path.clone(), link.target.clone()));
        shipped.chain(linked).find_map(|(path, target)| {
            let node =
                self.set.tree.file(&target).filter(|it| !self.rivals.contains(it.folder()))?;
            let library = Library::read(&node);
            let is_foreign = library.as_ref().is_ok_and(|it| !it.elf.fits(&self.libcuda.elf));
            (!is_foreign).then_some(Found { path, node, library })
        })
    }

    /// The set's files and links of one library that may be meant for this driver, found or not.
    pub fn entries_of(&self, soname: &str) -> Vec<Node> {
        let mut named = self.set.tree.named(|name| names::is_of(name, soname));
        named.retain(|node| !is_of_a_toolkit(node) && !self.rivals.contains(node.folder()));
        named.retain(|node| {
            let is_foreign = |it: Library| !it.elf.fits(&self.libcuda.elf);
            let file = self.set.tree.file(&node.path);
            self.is_home(node) || !file.is_some_and(|it| Library::read(&it).is_ok_and(is_foreign))
        });
        named
    }

    /// Whether it is beside libcuda.
    pub fn is_home(&self, node: &Node) -> bool {
        node.folder() == self.libcuda.node.folder()
    }

    pub fn closure(&self, start: &Library) -> Closure {
        let mut closure = Closure::default();
        let mut seen = BTreeSet::new();
        let mut unread = vec![start.clone()];
        while let Some(library) = unread.pop() {
            let run_path = self.run_path(&library);
            for soname in library.elf.needed.iter().filter(|it| seen.insert(it.to_string())) {
                let found = self.find_after(&run_path, soname).filter(|_| !soname.contains('/'));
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
        }
        closure
    }
}

/// The version that a file claims: by its name, or else by its package's.
pub fn version_of(set: &Set, file: &Node) -> Option<Version> {
    version_in_name(&file.path).or_else(|| names::driver_version(&set.owner(&file.entry).version))
}
