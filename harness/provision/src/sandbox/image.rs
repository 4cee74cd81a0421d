//! Getting a stack's image into the engine: assembled, pulled or built.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use bollard::Docker;
use bollard::errors::Error as EngineError;
use bollard::query_parameters::{BuildImageOptionsBuilder, CreateImageOptionsBuilder};
use camino::{Utf8Path, Utf8PathBuf};
use futures_util::{Stream, TryStreamExt};
use warpcheck_core::config::ImageSpec;
use warpcheck_core::probe::Loader;
use warpcheck_core::progress;
use warpcheck_core::support::{BuildContext, Error, Found, Result, Walk, digest};

use super::docker_config::{DockerConfig, registry_of, with_url_safe_logins};
use super::engine_error::{refused, trouble};
use super::{minimal, mount, stream};
use crate::runtime::block_on;

const CONTEXT_LIMIT: u64 = 8 << 30;

#[derive(Clone, Debug)]
pub struct Image {
    /// The engine's own name for it, which a moved tag does not change.
    pub id: String,
    /// The same on every machine that has this content.
    pub digest: String,
    pub has_health_check: bool,
}

/// The images of one engine. Each is assembled, pulled or built once.
pub struct Images {
    docker: Docker,
    build_args: HashMap<String, String>,
    obtained: Mutex<BTreeMap<String, Result<Image>>>,
}

impl Images {
    pub fn new(docker: Docker, build_args: &BTreeMap<String, String>) -> Self {
        let build_args = build_args.clone().into_iter().collect();
        Self { docker: with_url_safe_logins(docker), build_args, obtained: Mutex::default() }
    }

    pub fn get(&self, spec: &ImageSpec, omitted_library: Option<&str>) -> Result<Image> {
        let obtain = || match spec {
            ImageSpec::Minimal => self.assemble(omitted_library),
            ImageSpec::Reference(reference) => self.pull(reference),
            ImageSpec::Dockerfile(path) => self.build(path),
            ImageSpec::Local(_) | ImageSpec::Address(_) => {
                Err(Error::input("this image needs `--sandbox apptainer`"))
            }
        };
        let mut obtained = self.obtained.lock().expect("no holder panics");
        obtained.entry(format!("{spec:?} {omitted_library:?}")).or_insert_with(obtain).clone()
    }

    fn find(&self, name: &str) -> Result<Option<Image>> {
        block_on(async {
            match self.docker.inspect_image(name).await {
                Err(EngineError::DockerResponseServerError { status_code: 404, .. }) => Ok(None),
                Err(error) => Err(refused(&format!("look for the image {name}"), error)),
                Ok(found) => {
                    let id = found.id.unwrap_or_default();
                    let published =
                        found.repo_digests.iter().flatten().find_map(|one| one.split_once('@'));
                    let digest = published.map_or(id.as_str(), |(_, digest)| digest).to_owned();
                    let has_health_check = found.config.is_some_and(|it| it.healthcheck.is_some());
                    Ok(Some(Image { id, digest, has_health_check }))
                }
            }
        })
    }

    /// A failure arrives as an item, so the stream is read to its end.
    fn obtain<T>(
        &self,
        name: &str,
        steps: impl Stream<Item = Result<T, EngineError>>,
        failed: impl Fn(String) -> Error,
    ) -> Result<Image> {
        block_on(async {
            steps.try_for_each(async |_| Ok(())).await.map_err(|error| match error {
                EngineError::DockerStreamError { error } => failed(error),
                other => failed(other.to_string()).caused_by(other),
            })
        })?;
        self.find(name)?.ok_or_else(|| failed("the engine does not have it afterwards".into()))
    }

    fn assemble(&self, omitted_library: Option<&str>) -> Result<Image> {
        let failed = |why| trouble("make the minimal image", why);
        let archive = minimal::archive(Loader::of_host(), omitted_library);
        let archive = archive.map_err(|error| failed(error.to_string()))?;
        let content = digest::of_bytes(&archive);
        let name = format!("warpcheck-minimal:{}", digest::short(&content));
        let image = match self.find(&name)? {
            Some(image) => image,
            None => {
                let options = CreateImageOptionsBuilder::new().from_src("-").repo(&name).build();
                let body = bollard::body_full(archive.into());
                self.obtain(
                    &name,
                    self.docker.create_image(Some(options), Some(body), None),
                    failed,
                )?
            }
        };
        // An import's id holds the time at which it was made.
        Ok(Image { digest: format!("sha256:{content}"), ..image })
    }

    fn pull(&self, reference: &str) -> Result<Image> {
        if let Some(image) = self.find(reference)? {
            return Ok(image);
        }
        let _task = progress::task(format_args!("Pulling {reference}"));
        // With no tag, the engine would pull every tag.
        let has_tag = reference.rsplit('/').next().is_some_and(|name| name.contains(':'));
        let tagged = if has_tag { reference.to_owned() } else { format!("{reference}:latest") };
        let options = CreateImageOptionsBuilder::new().from_image(&tagged).build();
        let registry = registry_of(reference);
        let login = DockerConfig::of_user().login(registry);
        let account = match &login {
            Ok(_) => format!("Your login to {registry} was used; `docker login` renews it"),
            Err(why) => format!("No login to {registry} was used: {why}"),
        };
        let advice = format!(
            "Check the name and the network. {account}. A runner with no registry needs `docker \
             load` first."
        );
        let failed = |why| Error::trouble(format!("cannot pull {reference}: {why}"), &advice);
        self.obtain(&tagged, self.docker.create_image(Some(options), None, login.ok()), failed)
    }

    /// Always asks the engine, whose cache of layers goes by content.
    fn build(&self, dockerfile: &Utf8Path) -> Result<Image> {
        let context = BuildContext::of(dockerfile)?;
        let (folder, paths) = (&context.folder, paths_in(&context)?);
        let _task = progress::task(format_args!("Building {dockerfile}"));
        let archive = stream::archive(|file| {
            let mut archive = mount::new_archive(file);
            paths.iter().try_for_each(|it| archive.append_path_with_name(folder.join(it), it))?;
            archive.finish()
        })?;
        let arguments: BTreeMap<_, _> = self.build_args.iter().collect();
        let identity = digest::of_value(&(dockerfile.canonicalize_utf8()?, arguments));
        let name = format!("warpcheck-build:{}", digest::short(&identity));
        let options = BuildImageOptionsBuilder::new().t(&name).forcerm(true);
        let options = options.dockerfile(dockerfile.file_name().unwrap_or_default());
        let options = options.buildargs(&self.build_args).build();
        let logins = Some(DockerConfig::of_user().logins()).filter(|all| !all.is_empty());
        let steps =
            self.docker.build_image(options, logins, Some(bollard::body_try_stream(archive)));
        let advice = format!("`docker build -f {dockerfile} {folder}` shows all of its output.");
        let failed = |why| Error::trouble(format!("cannot build {dockerfile}: {why}"), &advice);
        self.obtain(&name, steps, failed)
    }
}

/// The context's paths, relative to its folder. Each folder comes before its contents.
fn paths_in(context: &BuildContext) -> Result<Vec<Utf8PathBuf>> {
    let folder = &context.folder;
    let is_excluded =
        |path: &std::path::Path| !Utf8Path::from_path(path).is_some_and(|it| context.may_hold(it));
    let (mut paths, mut size) = (Vec::new(), 0);
    for found in Walk::new(folder).skipping(is_excluded).entries() {
        let (path, metadata) = found.and_then(Found::into_utf8).map_err(Error::input_from)?;
        if path == "" || !context.holds(&path) {
            continue;
        }
        paths.push(path);
        size += metadata.len();
        if size > CONTEXT_LIMIT {
            let why = "is past the limit of 8 GiB; list what is not needed in .dockerignore";
            return Err(Error::input(format!("the build context {folder} {why}")));
        }
    }
    Ok(paths)
}
