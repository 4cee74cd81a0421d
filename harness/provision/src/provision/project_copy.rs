//! Chooses the files of a user's project that go into a copy, and tells what a bundle took and left.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};

use camino::{Utf8Path, Utf8PathBuf};
use itertools::Itertools;
use warpcheck_core::progress;
use warpcheck_core::project::{Listing, Omitted, Reason, Scope};
use warpcheck_core::support::{Result, text};
use warpcheck_session::scenario::OwnCode;

use super::layout::Layout;
use super::libraries::OwnLibraries;
use crate::build::FOR_BUNDLE;

/// How many ignored files a bundle's report names. It names every secret.
const IGNORED_SHOWN: usize = 20;

#[derive(Default)]
pub struct ProjectCopier {
    /// The scenarios, the config and the other files that warpcheck has loaded.
    pub loaded: Vec<Utf8PathBuf>,
    is_for_bundle: AtomicBool,
}

/// What to bring along although it is ignored: what the build needs, or else what is run.
pub fn also_needed(own: &OwnCode) -> Vec<Utf8PathBuf> {
    match &own.build {
        Some(build) => build.sources.iter().map(|path| path.get_ref().clone()).collect(),
        None => vec![own.entry.get_ref().clone()],
    }
}

impl ProjectCopier {
    pub fn restrict_to_bundle(&self) {
        self.is_for_bundle.store(true, Ordering::Relaxed);
    }

    pub fn is_for_bundle(&self) -> bool {
        self.is_for_bundle.load(Ordering::Relaxed)
    }

    pub fn sources(&self, own: &OwnCode) -> Result<Layout> {
        let mut scope = Scope { is_for_build: own.build.is_some(), ..self.scope(also_needed(own)) };
        if own.build.is_none() {
            scope.named.extend(OwnLibraries::of(&own.folder, own.entry.get_ref()).files);
        }
        let mut listing = Listing::of(&own.folder, &scope)?;
        // Python reads the metadata of a project's packages whenever a library looks for plugins.
        let paths = listing.omitted.iter().filter_map(|it| Utf8Path::from_path(it.path()));
        let metadata =
            paths.filter(|path| path.extension() == Some("egg-info")).map_into().collect_vec();
        if own.interpreter.is_some() && !scope.is_for_bundle && !metadata.is_empty() {
            scope.named.extend::<Vec<Utf8PathBuf>>(metadata);
            listing = Listing::of(&own.folder, &scope)?;
        }
        let mut layout = self.lay_out(&format!("the project {}", own.folder), &scope, listing);
        if scope.is_for_bundle && scope.is_for_build {
            layout.add_text(FOR_BUNDLE, String::new());
        }
        Ok(layout)
    }

    /// The files that a scenario names for its program to read.
    pub fn inputs(&self, scenario: &str, own: &OwnCode) -> Result<Layout> {
        let scope =
            Scope { is_only_named: true, ..self.scope(own.named_inputs(self.is_for_bundle())) };
        if scope.named.is_empty() {
            return Ok(Layout::default());
        }
        Ok(self.lay_out(
            &format!("the inputs of {scenario}"),
            &scope,
            Listing::of(&own.folder, &scope)?,
        ))
    }

    /// For a bundle: the `wanted` files of a folder, with the rules of a project.
    pub fn folder(
        &self,
        name: &str,
        folder: &Utf8Path,
        named: Vec<Utf8PathBuf>,
        wanted: impl Fn(&Utf8Path) -> bool,
    ) -> Result<Layout> {
        let scope = Scope { named, is_for_bundle: true, ..Scope::default() };
        let mut listing = Listing::of(folder, &scope)?;
        listing.entries.retain(|path, _| wanted(path.as_ref()));
        listing.omitted.retain(|omitted| Utf8Path::from_path(omitted.path()).is_some_and(&wanted));
        Ok(self.lay_out(name, &scope, listing))
    }

    /// For a bundle: a built project, without the secrets that its build has left in it, and without
    /// what the build has `linked` to from outside. `None` if there are none.
    pub fn without_secrets(
        &self,
        own: &OwnCode,
        built: &Utf8Path,
        linked: &[Utf8PathBuf],
    ) -> Result<Option<Layout>> {
        let mut named = also_needed(own);
        named.extend(["".into(), own.entry.get_ref().clone()]);
        let mut listing =
            Listing::of(built, &Scope { skipped: Vec::new(), ..self.scope(named.clone()) })?;
        for link in linked.iter().filter(|link| !named.iter().any(|it| it.starts_with(link))) {
            listing.withhold(link, Reason::Outside);
        }
        if listing.omitted.is_empty() {
            return Ok(None);
        }
        report_omitted(&format!("the build of {}", own.folder), &listing.omitted);
        listing.omitted.extend(Omitted::listed_in(built)?);
        Ok(Some(Layout::from(listing)))
    }

    fn scope(&self, named: Vec<Utf8PathBuf>) -> Scope {
        let (skipped, is_for_bundle) = (self.loaded.clone(), self.is_for_bundle());
        Scope { named, skipped, is_for_bundle, ..Scope::default() }
    }

    fn lay_out(&self, name: &str, scope: &Scope, listing: Listing) -> Layout {
        if self.is_for_bundle() {
            let count = listing.files().count();
            let files = if count == 1 { "file" } else { "files" };
            let named = scope.named.iter().filter(|path| *path != "").unique().join(", ");
            let named =
                if named.is_empty() { named } else { format!(", with {}", text::line(&named)) };
            progress::notice(format_args!("The bundle takes {count} {files} of {name}{named}"));
            report_omitted(name, &listing.omitted);
        }
        listing.into()
    }
}

/// A folder stands for all that is in it.
pub fn report_omitted(name: &str, omitted: &[Omitted]) {
    let all: BTreeSet<_> = omitted.iter().map(Omitted::path).collect();
    let tops = omitted.iter().filter(|it| !it.path().parent().is_some_and(|up| all.contains(up)));
    let (withheld, ignored): (Vec<_>, Vec<_>) =
        tops.partition(|it| matches!(it.reason, Reason::Secret | Reason::Outside));
    let mut list = withheld.iter().chain(ignored.iter().take(IGNORED_SHOWN)).join(", ");
    if ignored.len() > IGNORED_SHOWN {
        list += &format!(" and {} more", ignored.len() - IGNORED_SHOWN);
    }
    if !list.is_empty() {
        progress::notice(format_args!("The bundle leaves out, of {name}: {list}"));
    }
}
