//! Gets a stack's image as a file or a folder that Apptainer can start, with its identity.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use warpcheck_core::config::ImageSpec;
use warpcheck_core::probe::Loader;
use warpcheck_core::progress;
use warpcheck_core::support::files::Scratch;
use warpcheck_core::support::{Error, Result, Walk, digest, tool};

use super::program::{self, Program};
use crate::provision::cache::Cache;
use crate::sandbox::{minimal, mount};

const PULL_LIMIT: Duration = Duration::from_secs(2 * 3600);

/// `--nv` only binds the libraries. A script of the image has to put them on the loader's path.
const LOADER_SCRIPT: (&str, &str) =
    (".singularity.d/env/99-base.sh", "export LD_LIBRARY_PATH=/.singularity.d/libs\n");

#[derive(Clone)]
pub struct Image {
    /// It is absolute, so Apptainer cannot take it for a flag or an address.
    pub path: Utf8PathBuf,
    pub digest: String,
}

/// Each image is assembled, pulled or listed once, into a folder that lasts as long as the run.
#[derive(Default)]
pub struct Images {
    obtained: Mutex<BTreeMap<String, Result<Image>>>,
    folders: Mutex<Vec<Scratch>>,
}

impl Images {
    pub fn get(
        &self,
        (program, cache): (&Program, &Cache),
        spec: &ImageSpec,
        omitted_library: Option<&str>,
    ) -> Result<Image> {
        let new_folder = || -> Result<_> {
            let scratch = cache.scratch()?;
            let path = scratch.path.clone();
            self.folders.lock().expect("no holder panics").push(scratch);
            Ok(path)
        };
        let obtain = || match spec {
            ImageSpec::Minimal => assemble(new_folder()?, omitted_library),
            ImageSpec::Local(folder) => of_folder(folder),
            ImageSpec::Address(address) => pull(program, address, &new_folder()?),
            ImageSpec::Reference(name) => {
                pull(program, &format!("docker://{name}"), &new_folder()?)
            }
            ImageSpec::Dockerfile(path) => Err(Error::input(format!("{path} is no SIF file"))),
        };
        // A file may be replaced during a run, and the cache makes a second look at it cheap.
        if let ImageSpec::Local(file) = spec
            && !file.is_dir()
        {
            let path = fs_err::canonicalize(file).map_err(Error::input_from)?;
            let path = Utf8PathBuf::try_from(path).map_err(Error::input_from)?;
            return Ok(Image { digest: format!("sha256:{}", cache.hash(&path)?), path });
        }
        let mut obtained = self.obtained.lock().expect("no holder panics");
        obtained.entry(format!("{spec:?} {omitted_library:?}")).or_insert_with(obtain).clone()
    }
}

fn assemble(path: Utf8PathBuf, omitted_library: Option<&str>) -> Result<Image> {
    let archive = minimal::archive(Loader::of_host(), omitted_library)?;
    tar::Archive::new(&archive[..]).unpack(&path)?;
    // Apptainer makes most mount points by itself, but not those of the kernel's file systems.
    for folder in ["dev", "proc", "sys", ".singularity.d/env"] {
        fs_err::create_dir_all(path.join(folder))?;
    }
    fs_err::write(path.join(LOADER_SCRIPT.0), LOADER_SCRIPT.1)?;
    mount::open_to_all(&path)?;
    mount::open_to_all(&path.join(".singularity.d"))?;
    Ok(Image { path, digest: format!("sha256:{}", digest::of_bytes(&archive)) })
}

/// Every sandbox of a run starts from the one file, so a tag that moves meanwhile changes nothing.
fn pull(program: &Program, address: &str, folder: &Utf8Path) -> Result<Image> {
    let _task = progress::task(format_args!("Pulling {address}"));
    let path = folder.join("image.sif");
    let words =
        [&["--silent", "pull"], &program.pull_flags[..], &["--", path.as_str(), address]].concat();
    let mut command = duct::cmd(program.path.as_std_path(), words);
    // A pull that is cut short leaves its unpacked layers behind.
    let layers = Scratch::new()?;
    if !program::is_set("TMPDIR") {
        command = command.env(&program.tmpdir_variable, &layers.path);
    }
    let pulled = tool::run(&command.full_env(program::environment()), PULL_LIMIT)?;
    if !pulled.status.is_some_and(|status| status.success()) {
        let why = program::last_line(&pulled.output);
        let advice = "Check the name and the network. An image that needs a login needs \
                      `apptainer registry login` first. For a node with no registry, \
                      `apptainer pull` it elsewhere, and name the SIF file.";
        return Err(Error::trouble(format!("cannot pull {address}: {why}"), advice));
    }
    Ok(Image { digest: format!("sha256:{}", digest::of_file(&path)?), path })
}

/// A root file system is too large to read for each run, so it is known by its files' stamps.
fn of_folder(folder: &Utf8Path) -> Result<Image> {
    let path = folder.canonicalize_utf8()?;
    let stamps = Walk::new(&path).on_one_file_system().without_link_targets().digest_of_stamps()?;
    Ok(Image { path, digest: format!("listing:{stamps}") })
}
