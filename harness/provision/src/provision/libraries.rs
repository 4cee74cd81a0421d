//! The shared libraries that a user's program needs, in its own tree and outside it.

use std::collections::BTreeMap;

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::binary::{Elf, follow_needed};
use warpcheck_core::catalogue::libraries::is_c_library;
use warpcheck_core::probe::Loader;
use warpcheck_core::support::project_files::inside;

/// In a tree: the libraries that were brought along from outside the project.
pub const CARRIED: &str = ".warpcheck-libraries";

/// How the sonames of the driver start.
const DRIVER: [&str; 3] = ["libcuda.so", "libcudadebugger", "libnvidia-"];

/// The libraries that `files` need, by soname, except those that each sandbox has itself.
pub fn needed_by(
    files: impl IntoIterator<Item = Utf8PathBuf>,
    searched: &[Utf8PathBuf],
) -> BTreeMap<String, Utf8PathBuf> {
    let closure = |file: Utf8PathBuf| Loader::of_host().closure_from(&file, searched.to_vec()).ok();
    let mut found: BTreeMap<_, _> =
        files.into_iter().filter_map(closure).flat_map(|closure| closure.found).collect();
    // The C library belongs to the image, and the driver is what is being tested.
    found.retain(|name, _| !is_c_library(name) && !DRIVER.iter().any(|it| name.starts_with(it)));
    // NVRTC opens this library by name, so no file lists it.
    let nvrtc = found.iter().find(|(soname, _)| soname.starts_with("libnvrtc.so"));
    let beside = nvrtc.and_then(|(_, path)| path.parent()?.read_dir_utf8().ok());
    let named = beside.into_iter().flatten().flatten();
    let builtins = named.filter(|it| it.file_name().starts_with("libnvrtc-builtins.so."));
    found.extend(builtins.map(|it| (it.file_name().to_owned(), it.into_path())).collect_vec());
    found
}

/// What a program needs of the tree that holds it. Paths are relative to the tree.
#[derive(Clone, Debug, Default)]
pub struct OwnLibraries {
    /// The folders that the loader must search.
    pub folders: Vec<Utf8PathBuf>,
    pub files: Vec<Utf8PathBuf>,
}

impl OwnLibraries {
    /// A run path names the folder in which the program was built, whereas the tree is a copy that
    /// lies elsewhere. So each folder of the run path is matched to the tree's by its end.
    pub fn of(root: &Utf8Path, program: &Utf8Path) -> Self {
        let mut own = Self::default();
        let read = |file: Utf8PathBuf| Elf::read(root.join(&file)).ok().map(|elf| (file, elf));
        let find = |(file, elf): &(Utf8PathBuf, Elf), sonames: Vec<&String>| {
            own.add_folders(root, file, elf);
            let place = |soname: &String| {
                let places = own.folders.iter().map(|folder| folder.join(soname));
                places.chain([soname.into()]).find(|place| root.join(place).is_file())
            };
            let found = sonames.into_iter().filter_map(place).collect_vec();
            own.files.extend(found.clone());
            found.into_iter().filter_map(read).collect()
        };
        if let Some(start) = read(program.to_owned()) {
            follow_needed(start, |(_, elf)| elf, find);
        }
        own.folders.extend(root.join(CARRIED).is_dir().then(|| CARRIED.into()));
        own
    }

    fn add_folders(&mut self, root: &Utf8Path, file: &Utf8Path, elf: &Elf) {
        let origin = format!("./{}", file.parent().unwrap_or("".into()));
        for (written, expanded) in elf.run_path.iter().zip(elf.run_path_from(&origin)) {
            let folder = match written.starts_with('$') {
                true => inside(&expanded),
                false => same_end(root, written.as_ref(), &elf.needed),
            };
            self.folders.extend(folder.filter(|it| !self.folders.contains(it)));
        }
    }
}

/// The tree's folder with the longest end in common with `folder`, among those with a library that
/// is `needed`, or else with any library, which the program may open by name.
fn same_end(root: &Utf8Path, folder: &Utf8Path, needed: &[String]) -> Option<Utf8PathBuf> {
    let names = folder.iter().filter(|name| *name != "/").collect_vec();
    let ends = (0..names.len()).map(|start| names[start..].join("/"));
    let ends = ends.filter_map(|end| inside(&end)).collect_vec();
    let holds = |end: &Utf8Path, is_it: &dyn Fn(&str) -> bool| {
        let entries = root.join(end).read_dir_utf8();
        entries.into_iter().flatten().flatten().any(|entry| is_it(entry.file_name()))
    };
    let with = |is_it: &dyn Fn(&str) -> bool| ends.iter().find(|end| holds(end, is_it)).cloned();
    with(&|name| needed.iter().any(|it| it == name)).or_else(|| with(&|name| name.ends_with(".so")))
}
