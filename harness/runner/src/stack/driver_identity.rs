//! Which libraries are the driver under test, and how they get into the sandbox.

use std::collections::BTreeMap;

use camino::Utf8PathBuf;
use warpcheck_core::binary::driver::{BACKEND, LIBCUDA};
use warpcheck_core::config::{Condition, DriverSpec, Way};
use warpcheck_core::support::Result;
use warpcheck_provision::provision::Driver;
use warpcheck_provision::sandbox::{Mount, Sandbox};
use warpcheck_session::agent::Change;
use warpcheck_session::diagnose::{UnderTest, unhashable};

use super::conditions;
use super::subject::Subject;

/// Paths on this machine, by soname.
pub type Libraries = BTreeMap<String, Utf8PathBuf>;

pub enum DriverLayout<'a> {
    /// The sandbox finds the driver by itself: it is the machine's, the image's, or is injected.
    Present,
    /// A fetched or unpacked driver is mounted as one folder.
    Tree(&'a Driver),
    /// Each library is mounted by itself, so that a condition can leave one out or replace it.
    Files(Libraries),
}

impl<'a> DriverLayout<'a> {
    pub fn of(Subject { host, stack, artifacts, .. }: Subject<'a>, way: Option<Way>) -> Self {
        let has_nodes_only = way == Some(Way::Devices);
        let mut files = match &artifacts.driver {
            Some(driver) if has_nodes_only && conditions::changes_driver(stack.condition) => {
                libraries_of(driver)
            }
            Some(driver) => return Self::Tree(driver),
            None if has_nodes_only && stack.driver.spec == DriverSpec::Host => {
                host.machine.driver.clone().map(|driver| driver.libraries).unwrap_or_default()
            }
            None => return Self::Present,
        };
        files.retain(|soname, _| stack.condition != Condition::NoBackend || soname != BACKEND);
        files.extend(artifacts.substitutes.clone());
        Self::Files(files)
    }

    pub fn mounts(&self) -> Result<Vec<Mount>> {
        match self {
            Self::Present => Ok(Vec::new()),
            Self::Tree(driver) => Ok(vec![Mount::tree(&driver.tree)]),
            Self::Files(files) => files.values().map(|path| Mount::file(path)).collect(),
        }
    }

    /// Returns the sandbox's folders in which a program's loader has to look for the driver.
    pub fn install(&self, sandbox: &mut Sandbox) -> Result<Vec<Utf8PathBuf>> {
        match self {
            Self::Present => Ok(Vec::new()),
            Self::Tree(driver) => {
                let root = sandbox.path_of(&Mount::tree(&driver.tree))?;
                Ok(driver.library_path.iter().map(|folder| root.join(folder)).collect())
            }
            Self::Files(files) => Ok(vec![link_by_soname(sandbox, "driver", files)?]),
        }
    }

    /// The hashes that the libraries of a session must have.
    pub fn under_test(&self, subject: Subject, sandbox: &mut Sandbox) -> Result<UnderTest> {
        let Subject { host, stack, .. } = subject;
        let mut wsl_store: &[Utf8PathBuf] = &[];
        let libraries = match self {
            Self::Tree(driver) => {
                // If the driver has no libcuda of its own, any that gets loaded is another's.
                let libcuda = driver.libcuda_sha256.clone().or(Some("none".into()));
                let backend = driver.backend_sha256.clone();
                return Ok(UnderTest { libcuda, backend, ..UnderTest::default() });
            }
            Self::Files(files) => Some(files),
            Self::Present if stack.driver.spec == DriverSpec::Host => {
                let driver = host.machine.driver.as_ref();
                wsl_store = driver.map_or(&[], |driver| &driver.wsl_store);
                driver.map(|driver| &driver.libraries)
            }
            Self::Present => return Ok(UnderTest { is_the_images: true, ..UnderTest::default() }),
        };
        let mut hash = |path: &Utf8PathBuf| {
            // An image does not have this machine's files under their own paths.
            let hash = match host.capabilities.runs_images {
                true => subject.preparer.project.provisioner.hash_of(path).ok(),
                false => sandbox.agent.hash(path)?.sha256,
            };
            hash.ok_or_else(|| unhashable(path))
        };
        let library = |soname| libraries.and_then(|libraries| libraries.get(soname));
        Ok(UnderTest {
            libcuda: library(LIBCUDA).map(&mut hash).transpose()?,
            backend: library(BACKEND).map(&mut hash).transpose()?,
            wsl_store: wsl_store.iter().map(hash).collect::<Result<_>>()?,
            is_the_images: false,
        })
    }
}

/// Makes a folder in the sandbox with a link to each of `libraries`, and returns its path.
pub fn link_by_soname(
    sandbox: &mut Sandbox,
    name: &str,
    libraries: &Libraries,
) -> Result<Utf8PathBuf> {
    let folder = sandbox.inside.home.join(name);
    let link = |(soname, path): (&String, &Utf8PathBuf)| {
        Ok(Change::Link {
            path: folder.join(soname),
            target: sandbox.path_of(&Mount::file(path)?)?,
        })
    };
    let links = libraries.iter().map(link).collect::<Result<_>>()?;
    sandbox.agent.arrange(links).map(|()| folder)
}

/// Each library of `driver`, by the name that the loader would find it under.
fn libraries_of(driver: &Driver) -> Libraries {
    let folders = driver.library_path.iter().rev().map(|folder| driver.tree.root.join(folder));
    let entries = folders.flat_map(|folder| folder.read_dir_utf8()).flatten().flatten();
    let files = entries.filter(|entry| entry.path().is_file());
    files.map(|entry| (entry.file_name().to_owned(), entry.into_path())).collect()
}
