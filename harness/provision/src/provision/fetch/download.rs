//! Fetches packages into the cache, with retries.

use std::io::{self, BufRead, Write};
use std::sync::OnceLock;
use std::time::Duration;

use camino::{Utf8Path, Utf8PathBuf};
use indicatif::HumanBytes;
use reqwest::{StatusCode, Url};
use reqwest_middleware::ClientWithMiddleware;
use warpcheck_core::progress;
use warpcheck_core::support::{Error, Result, causes, digest, interrupt};

use super::release::{Package, Release};
use crate::provision::cache::{Cache, Kind};
use crate::runtime::block_on;

const CONNECTIONS: usize = 4;
const TRIES: u32 = 3;
const BETWEEN_TRIES: Duration = Duration::from_millis(300);
/// How long a server may stay silent.
const NETWORK_TIMEOUT: Duration = Duration::from_secs(30);

/// Why one try at a download failed.
pub enum Failure {
    /// The server has no such file, and this is its answer.
    NotFound(String),
    /// The transfer failed, and another try may succeed.
    Transfer(String),
    Final(Error),
}

impl Failure {
    /// The error for `file`, once no try is left.
    pub fn into_error(self, file: &str, advice: &str) -> Error {
        match self {
            Self::NotFound(why) | Self::Transfer(why) => {
                Error::trouble(format!("cannot download {file}: {why}"), advice)
            }
            Self::Final(error) => error,
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Final(error.into())
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        match error.status() {
            Some(StatusCode::NOT_FOUND) => Self::NotFound(causes(&error.without_url())),
            _ => Self::Transfer(causes(&error.without_url())),
        }
    }
}

impl From<reqwest_middleware::Error> for Failure {
    fn from(error: reqwest_middleware::Error) -> Self {
        Self::Transfer(causes(&error.without_url()))
    }
}

pub fn http_client() -> Result<reqwest::Client> {
    // ring compiles several times faster than aws-lc, reqwest's default. rustls deprecates it for
    // having no post-quantum key exchange. The call fails only if it has been made before.
    #[expect(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder()
        .user_agent(concat!("warpcheck/", env!("CARGO_PKG_VERSION")))
        // After a redirect, this header would tell another server the mirror's address.
        .referer(false)
        .connect_timeout(NETWORK_TIMEOUT)
        .read_timeout(NETWORK_TIMEOUT)
        .build()
        .map_err(|error| {
            let advice = "Install the system's CA certificates, or set SSL_CERT_FILE.";
            Error::trouble(format!("cannot set up downloads: {}", causes(&error)), advice)
                .caused_by(error)
        })
}

/// Where each package lies in the cache. `fetch` is called only for those that are not there yet.
pub fn all(
    cache: &Cache,
    release: &Release,
    fetch: impl Fn(&Package, &Utf8Path, &progress::Task) -> Result<()> + Sync,
) -> Result<Vec<Utf8PathBuf>> {
    let total = release.packages.iter().map(|it| it.size).fold(0, u64::saturating_add);
    let what = format!("Downloading {} (up to {})", release.title(), HumanBytes(total));
    let bar = OnceLock::new();
    let archive = |package: &Package| {
        let make = |root: &Utf8Path| {
            let bar = bar.get_or_init(|| progress::transfer(&what, total));
            fetch(package, &root.join(package.file_name()), bar)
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

/// Repeats `attempt` for as long as its failure may pass.
pub fn with_retries<T>(attempt: impl Fn() -> Result<T, Failure>) -> Result<T, Failure> {
    for tries in 1..TRIES {
        match attempt() {
            Err(Failure::Transfer(_) | Failure::NotFound(_)) => interrupt::check()?,
            done => return done,
        }
        std::thread::sleep(BETWEEN_TRIES * tries);
    }
    attempt()
}

/// Fetches `package` by `attempt`, with retries. `advice` says what to check if all tries fail.
pub fn retried(
    package: &Package,
    advice: &str,
    attempt: impl Fn() -> Result<(), Failure>,
) -> Result<()> {
    let advice = format!("{advice} If the lock file names a build that is gone, use --update.");
    with_retries(attempt).map_err(|failure| failure.into_error(&package.file, &advice))
}

/// One try at saving `package` from `url`. It fails unless the file has the package's hash.
pub fn checked(
    client: &ClientWithMiddleware,
    url: Url,
    package: &Package,
    to: &Utf8Path,
    bar: &progress::Task,
) -> Result<(), Failure> {
    let mut file = fs_err::File::create(to)?;
    copy(client, url, package.size, &mut |chunk| {
        bar.advance(chunk.len() as u64);
        file.write_all(chunk)
    })?;
    let found = digest::of_file(to)?;
    if !found.eq_ignore_ascii_case(&package.sha256) {
        return Err(Failure::Transfer(format!("its SHA-256 is {found}, not {}", package.sha256)));
    }
    Ok(())
}

/// Passes the content at `url`, which may be a file's, to `sink`. It may have `limit` bytes.
pub fn copy(
    client: &ClientWithMiddleware,
    url: Url,
    limit: u64,
    sink: &mut dyn FnMut(&[u8]) -> io::Result<()>,
) -> Result<(), Failure> {
    let mut received = 0;
    let mut accept = |chunk: &[u8]| {
        received += chunk.len() as u64;
        if received > limit {
            return Err(Failure::Transfer("it is larger than it should be".into()));
        }
        Ok(sink(chunk)?)
    };
    if let Some(path) = url.to_file_path().ok().filter(|_| url.scheme() == "file") {
        // This error does not quote the mirror's folder.
        let file = std::fs::File::open(path).map_err(|why| match why.kind() {
            io::ErrorKind::NotFound => Failure::NotFound(why.to_string()),
            _ => Failure::Transfer(why.to_string()),
        })?;
        let mut reader = io::BufReader::with_capacity(1 << 20, file);
        while let chunk @ [_, ..] = reader.fill_buf()? {
            let length = chunk.len();
            accept(chunk)?;
            reader.consume(length);
        }
        return Ok(());
    }
    let transfer = async {
        let mut response = client.get(url).send().await?.error_for_status()?;
        while let Some(chunk) = response.chunk().await? {
            accept(&chunk)?;
        }
        Ok(())
    };
    block_on(async { Ok(transfer.await) })?
}
