//! Fetches packages into the cache, and unpacks them.

use std::io::{self, BufReader, Read, Write};
use std::sync::OnceLock;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use indicatif::HumanBytes;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, causes, digest, interrupt};

use super::index::{Index, NETWORK_ADVICE};
use super::release::{Package, Release};
use crate::provision::cache::{Cache, Kind};
use crate::runtime::block_on;

const CONNECTIONS: usize = 4;
const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_millis(300);

/// Why one try at a download failed.
enum Failure {
    /// The transfer failed, and another try may succeed.
    Transfer(String),
    Final(Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Final(error.into())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::Transfer(causes(&error.without_url()))
    }
}

impl From<reqwest_middleware::Error> for Failure {
    fn from(error: reqwest_middleware::Error) -> Self {
        Self::Transfer(causes(&error.without_url()))
    }
}

/// The path of each package's archive. `index` is called only if an archive is not in the cache.
pub fn all<'a>(
    cache: &Cache,
    release: &Release,
    index: impl Fn() -> Result<&'a Index> + Sync,
) -> Result<Vec<Utf8PathBuf>> {
    let total = release.packages.iter().map(|it| it.size).fold(0, u64::saturating_add);
    let what = format!("Downloading {} (up to {})", release.title(), HumanBytes(total));
    let bar = OnceLock::new();
    let archive = |package: &Package| {
        let make = |root: &Utf8Path| {
            let bar = bar.get_or_init(|| progress::transfer(&what, total));
            fetch(index()?, package, &root.join(package.file_name()), bar)
        };
        let key = (package.file_name(), package.sha256.to_lowercase());
        let (tree, ()) = cache.entry(Kind::Download, &key, package.build(), make)?;
        Ok(tree.root.join(package.file_name()))
    };
    let shares = release.packages.chunks(release.packages.len().div_ceil(CONNECTIONS).max(1));
    let in_turn = |share: &[Package]| share.iter().map(archive).collect::<Result<Vec<_>>>();
    std::thread::scope(|scope| {
        let start = |share| scope.spawn(move || in_turn(share));
        let mut archives = Vec::new();
        for worker in shares.map(start).collect::<Vec<_>>() {
            archives
                .extend(worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(archives)
    })
}

fn fetch(index: &Index, package: &Package, to: &Utf8Path, bar: &progress::Task) -> Result<()> {
    block_on(async {
        let mut tries = 1;
        loop {
            match try_once(index, package, to, bar).await {
                Ok(()) => return Ok(()),
                Err(Failure::Final(error)) => return Err(error),
                Err(Failure::Transfer(why)) if tries == TRIES => {
                    let what = format!("cannot download {}: {why}", package.file);
                    let advice = "If the lock file names a build that is gone, use --update.";
                    return Err(Error::trouble(what, format!("{NETWORK_ADVICE} {advice}")));
                }
                Err(Failure::Transfer(_)) => tokio::time::sleep(BETWEEN_TRIES * tries).await,
            }
            tries += 1;
        }
    })
}

async fn try_once(
    index: &Index,
    package: &Package,
    to: &Utf8Path,
    bar: &progress::Task,
) -> Result<(), Failure> {
    let transfer = |why: &dyn ToString| Failure::Transfer(why.to_string());
    let url = index.channel.base_url.url().join(&package.file).map_err(|why| transfer(&why))?;
    let mut file = fs_err::File::create(to)?;
    if let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") {
        let mut source = fs_err::File::open(path).map_err(|why| transfer(&why))?;
        bar.advance(io::copy(&mut source, &mut file)?);
    } else {
        let mut response = index.client.get(url).send().await?.error_for_status()?;
        let mut received = 0;
        while let Some(chunk) = response.chunk().await? {
            received += chunk.len() as u64;
            if received > package.size {
                return Err(transfer(&"it is larger than it should be"));
            }
            file.write_all(&chunk)?;
            bar.advance(chunk.len() as u64);
        }
    }
    let found = digest::of_file(to)?;
    if !found.eq_ignore_ascii_case(&package.sha256) {
        return Err(transfer(&format!("its SHA-256 is {found}, not {}", package.sha256)));
    }
    Ok(())
}

/// Unpacks a package's files under `prefix`. Its scripts are not run, and its placeholders for the
/// prefix are not replaced: the tools that warpcheck uses find their files relative to themselves.
pub fn unpack(
    archive: &Utf8Path,
    prefix: &Utf8Path,
    wanted: &dyn Fn(&Utf8Path) -> bool,
) -> Result<()> {
    let attempt = || {
        let file = BufReader::new(fs_err::File::open(archive)?);
        if archive.extension() == Some("bz2") {
            return untar(bzip2::bufread::MultiBzDecoder::new(file), prefix, wanted);
        }
        let mut zip = zip::ZipArchive::new(file)?;
        let files = format!("pkg-{}.tar.zst", archive.file_stem().unwrap_or_default());
        untar(zstd::Decoder::new(zip.by_name(&files)?)?, prefix, wanted)
    };
    let unpacked = attempt();
    interrupt::check()?;
    unpacked.map_err(|error| {
        let name = archive.file_name().unwrap_or_default();
        io::Error::new(error.kind(), format!("cannot unpack {name}: {}", causes(&error))).into()
    })
}

fn untar(from: impl Read, prefix: &Utf8Path, wanted: &dyn Fn(&Utf8Path) -> bool) -> io::Result<()> {
    for entry in tar::Archive::new(from).entries()? {
        interrupt::check().map_err(io::Error::other)?;
        let mut entry = entry?;
        let path = Utf8PathBuf::from(&*entry.path()?.to_string_lossy());
        if !path.starts_with("info") && wanted(&path) {
            entry.unpack_in(prefix)?;
        }
    }
    Ok(())
}
