//! Sorts the files of a project into those that its copy holds and those that it omits.

use std::collections::{BTreeMap, VecDeque};
use std::ffi::OsString;
use std::fs::FileType;
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use camino::{Utf8Path, Utf8PathBuf};

use super::ignore_rules::IgnoreRules;
use super::own_files::OwnFiles;
use super::{Omitted, Reason, Shape};
use crate::support::project_files::inside;
use crate::support::{Error, Result, interrupt, redact};

const ENTRY_LIMIT: usize = 200_000;
/// Each session makes a placeholder for all that is listed, and an ignored folder may hold a data set.
const LISTED_PER_FOLDER: usize = 200;
/// The same for the files that lie beside a named one.
const LISTED_SIBLINGS: usize = 2000;

#[derive(Clone, Debug, PartialEq)]
pub enum Entry {
    /// Holds the file to copy.
    File(Utf8PathBuf),
    Folder,
    /// Holds the target, which is relative and stays inside the copy.
    Link(Utf8PathBuf),
}

/// What a copy is for.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Scope {
    /// Files and folders that are taken even if they are ignored.
    pub named: Vec<Utf8PathBuf>,
    pub is_only_named: bool,
    /// A build folder that CMake or Meson has configured is of no use to a build in another place.
    pub is_for_build: bool,
    /// A secret or a link out of the project is then taken only if it is named itself.
    pub is_for_bundle: bool,
    /// What is no part of the project, such as the scenarios that warpcheck has loaded.
    pub skipped: Vec<Utf8PathBuf>,
}

#[derive(Clone, Debug, Default)]
pub struct Listing {
    /// By their paths in the copy. Strings compare much faster than paths.
    pub entries: BTreeMap<String, Entry>,
    /// A folder comes before its contents.
    pub omitted: Vec<Omitted>,
    /// The links whose targets were copied in their place.
    pub followed: Vec<Utf8PathBuf>,
}

impl Listing {
    pub fn of(project: &Utf8Path, scope: &Scope) -> Result<Self> {
        let root = fs_err::canonicalize(project).map_err(Error::input_from)?;
        let root = Utf8PathBuf::try_from(root).map_err(Error::input_from)?;
        // A path through a link also names the file that it leads to.
        let real = scope.named.iter().filter_map(|path| root.join(path).canonicalize_utf8().ok());
        let real = real.filter_map(|path| Some(path.strip_prefix(&root).ok()?.to_owned()));
        let named = real.chain(scope.named.iter().cloned()).collect();
        let mut own = OwnFiles::new(&scope.skipped);
        own.add_run(root.as_ref());
        let takes_all = scope.named.iter().any(|named| named == "");
        let rules = if takes_all { IgnoreRules::default() } else { IgnoreRules::of(&root)? };
        let top =
            Folder { place: "".into(), real: root.clone(), rules, reason: None, above: vec![] };
        let (listing, links) = Default::default();
        let mut lister = Lister { root, scope, named, own, listing, links };
        lister.visit(&top)?;
        // What a link becomes depends on whether its target is in the copy.
        while let Some((folder, name)) = lister.links.pop_front() {
            lister.add_link(&folder, &name)?;
        }
        lister.listing.omitted.sort();
        Ok(lister.listing)
    }

    /// Everything in a folder, ignored or not.
    pub fn of_all(folder: &Utf8Path) -> Result<Self> {
        Self::of(folder, &Scope { named: vec!["".into()], ..Scope::default() })
    }

    /// Takes `place` out of the copy, with all that is under it.
    pub fn withhold(&mut self, place: &Utf8Path, reason: Reason) {
        let shape = match self.entries.get(place.as_str()) {
            Some(Entry::Folder) => Shape::Unlisted,
            Some(_) => Shape::File,
            None => return,
        };
        self.entries.retain(|path, _| !Utf8Path::new(path).starts_with(place));
        self.omitted.retain(|omitted| !omitted.path().starts_with(place));
        self.omitted.push(Omitted { path: place.into(), shape, reason });
    }

    /// The path in the copy and the source of each file.
    pub fn files(&self) -> impl Iterator<Item = (&Utf8Path, &Utf8Path)> {
        self.entries.iter().filter_map(|(place, entry)| match entry {
            Entry::File(source) => Some((place.as_ref(), source.as_path())),
            _ => None,
        })
    }
}

#[derive(Clone)]
struct Folder {
    /// Its path in the copy.
    place: Utf8PathBuf,
    real: Utf8PathBuf,
    rules: IgnoreRules,
    /// Why it would be omitted, but for what is tracked or named in it.
    reason: Option<Reason>,
    /// The folders of the links that have led here.
    above: Vec<Utf8PathBuf>,
}

struct Lister<'a> {
    root: Utf8PathBuf,
    scope: &'a Scope,
    named: Vec<Utf8PathBuf>,
    own: OwnFiles,
    listing: Listing,
    links: VecDeque<(Folder, String)>,
}

impl Lister<'_> {
    fn visit(&mut self, folder: &Folder) -> Result<()> {
        let mut omitted_here = 0;
        for (name, kind) in children(folder.real.as_ref(), usize::MAX).map_err(Error::input_from)? {
            interrupt::check()?;
            let (place, real) =
                (folder.place.as_std_path().join(&name), folder.real.as_std_path().join(&name));
            let is_wanted =
                !self.scope.is_only_named || folder.reason.is_some() || self.is_under_named(&place);
            if !self.leads_to_named(&place) && (!is_wanted || self.own.contains(&real, kind)) {
                continue;
            }
            let reason = match name.to_str() {
                Some(name) => self.add(folder, name, kind)?,
                None => Some(Reason::NotUtf8),
            };
            if let Some(reason) = reason {
                omitted_here += 1;
                if folder.reason.is_none() || omitted_here <= LISTED_SIBLINGS {
                    self.omit(place, real, reason);
                }
            }
        }
        Ok(())
    }

    /// Adds a child of `folder` to the copy, or else says why it is omitted.
    fn add(&mut self, folder: &Folder, name: &str, kind: FileType) -> Result<Option<Reason>> {
        let (place, real) = (folder.place.join(name), folder.real.join(name));
        let reason = match folder.reason {
            Some(Reason::Outside) if !self.named.contains(&place) => folder.reason,
            _ if self.is_under_named(place.as_ref()) => None,
            inherited => inherited.or_else(|| self.reason_to_omit(folder, &real, kind)),
        };
        if let Some(reason) = reason
            && !self.leads_to_named(place.as_ref())
            && (reason == Reason::Outside || !folder.rules.tracks(&real))
        {
            return Ok(Some(reason));
        }
        if kind.is_symlink() {
            self.links.push_back((folder.clone(), name.to_owned()));
        } else if kind.is_dir() {
            let (rules, above) = (folder.rules.inside(&real)?, folder.above.clone());
            self.add_folder(&Folder { place, real, rules, reason, above })?;
        } else if kind.is_file() {
            return self.add_file(place, real);
        } else {
            return Ok(Some(Reason::Special));
        }
        Ok(None)
    }

    fn reason_to_omit(&self, folder: &Folder, real: &Utf8Path, kind: FileType) -> Option<Reason> {
        let has = |name: &str| kind.is_dir() && real.join(name).exists();
        if self.scope.is_for_build && kind.is_dir() && is_configured(real.as_ref()) {
            Some(Reason::Configuration)
        } else if folder.rules.ignores(real, kind.is_dir()) {
            Some(Reason::Ignored)
        } else {
            (has("pyvenv.cfg") || has("conda-meta")).then_some(Reason::Environment)
        }
    }

    fn add_folder(&mut self, folder: &Folder) -> Result<()> {
        self.insert(folder.place.clone(), Entry::Folder)?;
        self.visit(folder)
    }

    fn add_file(&mut self, place: Utf8PathBuf, real: Utf8PathBuf) -> Result<Option<Reason>> {
        let is_checked = self.scope.is_for_bundle && !self.named.contains(&place);
        if is_checked && is_secret(&place, &real)? {
            return Ok(Some(Reason::Secret));
        }
        self.insert(place, Entry::File(real)).map(|()| None)
    }

    /// No link of a copy leads out of it, or else a build could write through that link.
    fn add_link(&mut self, folder: &Folder, name: &str) -> Result<()> {
        let (place, link) = (folder.place.join(name), folder.real.join(name));
        let Ok(real) = link.canonicalize_utf8() else { return self.add_dangling(place, &link) };
        if let Ok(inner) = real.strip_prefix(&self.root) {
            let is_copied = inner == "" || self.listing.entries.contains_key(inner.as_str());
            if is_copied || self.scope.is_for_bundle {
                return self.insert(place.clone(), Entry::Link(relative(&place, inner)));
            }
        }
        let above = [&folder.above[..], std::slice::from_ref(&folder.real)].concat();
        let is_withheld = self.scope.is_for_bundle && !self.named.contains(&place);
        let reason = if is_withheld && !self.leads_to_named(place.as_ref()) {
            Some(Reason::Outside)
        } else if real.is_file() {
            self.add_file(place.clone(), real.clone())?
        } else if real.is_dir() && !above.iter().any(|passed| passed.starts_with(&real)) {
            let (rules, reason) = (IgnoreRules::of(&real)?, is_withheld.then_some(Reason::Outside));
            self.add_folder(&Folder {
                place: place.clone(),
                real: real.clone(),
                rules,
                reason,
                above,
            })?;
            None
        } else {
            Some(Reason::Special)
        };
        match reason {
            Some(reason) => self.omit(place.into(), real.into(), reason),
            None => self.listing.followed.push(place),
        }
        Ok(())
    }

    /// A link may lead to what the build is yet to make.
    fn add_dangling(&mut self, place: Utf8PathBuf, link: &Utf8Path) -> Result<()> {
        if link.exists() {
            self.omit(place.into(), link.into(), Reason::NotUtf8);
            return Ok(());
        }
        let target = link.read_link_utf8().ok().map(|target| link.with_file_name(target));
        let inner = target.and_then(|it| inside(it.strip_prefix(&self.root).ok()?.as_str()));
        inner.map_or(Ok(()), |inner| {
            self.insert(place.clone(), Entry::Link(relative(&place, &inner)))
        })
    }

    fn insert(&mut self, place: Utf8PathBuf, entry: Entry) -> Result<()> {
        self.listing.entries.insert(place.into_string(), entry);
        if self.listing.entries.len() > ENTRY_LIMIT {
            let why = format!("{} holds more than the limit of 200,000 files", self.root);
            return Err(Error::input(why));
        }
        Ok(())
    }

    /// A folder's contents are listed from the top down, as far as the limit allows. Those of a
    /// folder outside the project are not listed, since even their names must stay out of a bundle.
    fn omit(&mut self, place: PathBuf, real: PathBuf, reason: Reason) {
        let is_listed = !matches!(reason, Reason::Outside | Reason::Special);
        let mut room = if is_listed { LISTED_PER_FOLDER } else { 0 };
        let mut unread = VecDeque::from([(place, real, reason)]);
        while let Some((place, real, reason)) = unread.pop_front() {
            // An ignored folder can hold CMake's folders further down, as that of FetchContent does.
            let is_of_cmake = || real.ends_with("CMakeFiles") || is_configured(&real);
            let reason = match reason {
                Reason::Ignored if self.scope.is_for_build && is_of_cmake() => {
                    Reason::Configuration
                }
                other => other,
            };
            let shape = match real.metadata() {
                Ok(metadata) if metadata.is_dir() && real.is_symlink() => Shape::Unlisted,
                Ok(metadata) if metadata.is_dir() => match children(&real, room + 1) {
                    Ok(mut found) if found.len() <= room => {
                        found.retain(|(name, kind)| !self.own.contains(&real.join(name), *kind));
                        room -= found.len();
                        unread.extend(
                            found
                                .iter()
                                .map(|(name, _)| (place.join(name), real.join(name), reason)),
                        );
                        Shape::Folder
                    }
                    _ => Shape::Unlisted,
                },
                Ok(metadata) if metadata.permissions().mode() & 0o111 != 0 => Shape::Program,
                Ok(_) => Shape::File,
                Err(_) => continue,
            };
            let is_product =
                self.scope.is_for_build && shape == Shape::Program && is_elf_program(&real);
            let reason =
                if is_product && reason == Reason::Ignored { Reason::Product } else { reason };
            self.listing.omitted.push(Omitted { path: place.into(), shape, reason });
        }
    }

    fn is_under_named(&self, place: &Path) -> bool {
        self.named.iter().any(|named| place.starts_with(named))
    }

    fn leads_to_named(&self, place: &Path) -> bool {
        self.named.iter().any(|named| named.as_std_path().starts_with(place))
    }
}

/// Whether the file `real` must not be sent away unasked as `place`. A link may give it another name.
pub fn is_secret(place: &Utf8Path, real: &Utf8Path) -> Result<bool> {
    let (folder, name) = (real.parent().unwrap_or(real), real.file_name().unwrap_or_default());
    Ok(redact::is_secret_path(place)
        || redact::secret_in_file(folder, name.into()).map_err(Error::input_from)?.is_some())
}

/// Whether CMake or Meson has made `folder` to build in.
fn is_configured(folder: &Path) -> bool {
    let has = |name: &str| folder.join(name).exists();
    has("meson-private") || has("CMakeCache.txt") && !has("CMakeLists.txt")
}

fn is_elf_program(file: &Path) -> bool {
    let mut magic = [0; 4];
    file.is_file()
        && file.extension().is_none_or(|extension| extension != "so")
        && std::fs::File::open(file).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == object::elf::ELFMAG
}

/// At most `limit` children of a folder, by name.
fn children(folder: &Path, limit: usize) -> io::Result<Vec<(OsString, FileType)>> {
    let mut found = Vec::new();
    for child in fs_err::read_dir(folder)?.take(limit) {
        let child = child?;
        found.push((child.file_name(), child.file_type()?));
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

/// The way from a link at `link` to `target`. Both are relative to the same folder.
fn relative(link: &Utf8Path, target: &Utf8Path) -> Utf8PathBuf {
    let start = link.parent().unwrap_or(link);
    let shared = start.iter().zip(target).take_while(|(a, b)| a == b).count();
    let up = start.iter().skip(shared).map(|_| "..");
    let way: Utf8PathBuf = up.chain(target.iter().skip(shared)).collect();
    if way == "" { ".".into() } else { way }
}
