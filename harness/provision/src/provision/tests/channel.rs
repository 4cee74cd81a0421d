//! A conda channel on loopback. It serves tiny stand-ins for driver packages, and fails on request.
//! It also serves any other files that a test gives it.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};

use camino::{Utf8Path, Utf8PathBuf};
use serde_json::json;
use warpcheck_core::support::digest;

use super::{Folder, servers};
use crate::provision::Provisioner;
use crate::provision::fetch::{Fetcher, platform};

/// What happens to one download of a package.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// Half arrives, and the connection closes.
    Cut,
    /// Half arrives, and then nothing until the client disconnects.
    Stall,
    WrongBytes,
    NotFound,
}

#[derive(Default)]
pub struct State {
    pub faults: VecDeque<Fault>,
    pub requests: usize,
    pub downloads: usize,
    /// The text that a request's head must hold, or else it is refused.
    pub credential: String,
    /// Other files by their paths. Archives count as downloads.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The archive of each version.
    drivers: BTreeMap<String, Vec<u8>>,
}

/// The channel, and an empty cache.
pub struct Mock {
    pub url: String,
    pub folder: Folder,
    pub cache: Utf8PathBuf,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn with_drivers(versions: &[&str]) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/mock", listener.local_addr().unwrap());
        let folder = Folder::new();
        let mock = Self { url, cache: folder.path.join("cache"), folder, state: Arc::default() };
        versions.iter().for_each(|version| mock.publish(version));
        let state = Arc::clone(&mock.state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = Arc::clone(&state);
                std::thread::spawn(move || serve(&stream, &state));
            }
        });
        mock
    }

    pub fn publish(&self, version: &str) {
        self.state().drivers.insert(version.to_owned(), archive(version).unwrap());
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// A new provisioner, as a new run would have.
    pub fn provisioner(&self) -> Provisioner {
        self.locked(None, false).unwrap()
    }

    pub fn locked(
        &self,
        lock: Option<&Utf8Path>,
        update: bool,
    ) -> warpcheck_core::support::Result<Provisioner> {
        Ok(Provisioner::new(&self.cache, Fetcher::new(servers(&self.url), lock, update)?))
    }
}

/// What the stand-in for a library holds.
pub fn library(name: &str, version: &str) -> String {
    format!("{name} of {version}\n").repeat(100)
}

fn archive(version: &str) -> io::Result<Vec<u8>> {
    let encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    let mut tar = tar::Builder::new(encoder);
    for name in ["libcuda", "libcudadebugger"] {
        let (file, content) = (format!("{name}.so.{version}"), library(name, version));
        let mut header = tar::Header::new_gnu();
        header.set_mode(0o600);
        header.set_size(content.len() as u64);
        tar.append_data(&mut header, format!("cuda-compat/{file}"), content.as_bytes())?;
        header.set_size(0);
        header.set_entry_type(tar::EntryType::Symlink);
        tar.append_link(&mut header, format!("cuda-compat/{name}.so.1"), file)?;
    }
    tar.into_inner()?.finish()
}

fn file_name(version: &str) -> String {
    format!("cuda-compat-impl-{version}-0.tar.bz2")
}

fn index(drivers: &BTreeMap<String, Vec<u8>>, subdir: &str) -> Vec<u8> {
    let records = drivers.iter().map(|(version, archive)| {
        let record = json!({
            "name": "cuda-compat-impl", "version": version, "build": "0", "build_number": 0,
            "subdir": subdir, "size": archive.len(), "sha256": digest::of_bytes(archive),
        });
        (file_name(version), record)
    });
    // These debuggers can be resolved but not fetched. A dependency of the newer one is not
    // published yet.
    let debuggers = [("20.1", None), ("20.2", Some("to-come"))].map(|(version, needs)| {
        let record = json!({
            "name": "cuda-gdb", "version": version, "build": "0", "build_number": 0,
            "depends": needs.as_slice(), "subdir": subdir, "size": 0, "sha256": digest::of_bytes(""),
        });
        (format!("cuda-gdb-{version}-0.tar.bz2"), record)
    });
    let packages: BTreeMap<_, _> =
        records.chain(debuggers).filter(|_| subdir == platform()).collect();
    json!({ "info": { "subdir": subdir }, "packages": packages }).to_string().into()
}

impl State {
    fn answer(&mut self, path: &str) -> (Vec<u8>, Option<Fault>) {
        self.requests += 1;
        let path =
            path.split('?').next().and_then(|it| it.split_once("/mock/")).unwrap_or_default().1;
        if let Some(content) = self.files.get(path) {
            let is_archive = path.ends_with(".tar.xz");
            self.downloads += usize::from(is_archive);
            return (content.clone(), is_archive.then(|| self.faults.pop_front()).flatten());
        }
        let (subdir, file) = path.split_once('/').unwrap_or_default();
        match self.drivers.iter().find(|(version, _)| file == file_name(version)) {
            Some((_, archive)) => {
                self.downloads += 1;
                (archive.clone(), self.faults.pop_front())
            }
            None if file == "repodata.json" => (index(&self.drivers, subdir), None),
            None => (Vec::new(), Some(Fault::NotFound)),
        }
    }
}

fn serve(mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let path = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    if !request.concat().contains(&state.lock().unwrap().credential) {
        return write!(stream, "HTTP/1.1 401 Unauthorized\r\nConnection: close\r\n\r\n");
    }
    let (mut body, fault) = state.lock().unwrap().answer(path);
    let status = if matches!(fault, Some(Fault::NotFound)) { "404 Not Found" } else { "200 OK" };
    let headers = "Cache-Control: no-cache\r\nConnection: close";
    write!(stream, "HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {}\r\n\r\n", body.len())?;
    match fault {
        Some(Fault::Cut | Fault::Stall) => body.truncate(body.len() / 2),
        Some(Fault::WrongBytes) => body.reverse(),
        _ => {}
    }
    stream.write_all(&body)?;
    if matches!(fault, Some(Fault::Stall)) {
        io::copy(&mut stream, &mut io::sink())?;
    }
    Ok(())
}
