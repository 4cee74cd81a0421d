//! What git ignores. The rules are read from git's files, so they hold where git is absent, and in a
//! checkout of another user.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use camino::{Utf8Path, Utf8PathBuf};
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::support::{Error, Result, files};

/// The rules that hold in one folder. All paths are absolute, and have no links in them.
#[derive(Clone, Default)]
pub struct IgnoreRules {
    /// A later file overrides an earlier one.
    patterns: Vec<Rc<Gitignore>>,
    repository: Option<Rc<Repository>>,
}

struct Repository {
    top: Utf8PathBuf,
    tracked: OnceCell<BTreeSet<String>>,
}

impl IgnoreRules {
    /// A repository that ignores all of `folder` says nothing about the files in it.
    pub fn of(folder: &Utf8Path) -> Result<Self> {
        let top = folder.ancestors().find(|above| above.join(".git").exists()).unwrap_or(folder);
        let (mut rules, mut reached) = (Self::starting_at(top)?, top.to_owned());
        for name in folder.strip_prefix(top).into_iter().flatten() {
            reached.push(name);
            let is_excluded = rules.ignores(&reached, true) && !rules.tracks(&reached);
            rules =
                if is_excluded { Self::starting_at(&reached)? } else { rules.inside(&reached)? };
        }
        Ok(rules)
    }

    /// The rules in `folder`, which is a child of the one that these rules are for.
    pub fn inside(&self, folder: &Utf8Path) -> Result<Self> {
        if folder.join(".git").exists() {
            return Self::starting_at(folder);
        }
        self.clone().with_file(folder, &folder.join(".gitignore"))
    }

    pub fn ignores(&self, path: &Utf8Path, is_folder: bool) -> bool {
        let mut matches = self.patterns.iter().rev().map(|file| file.matched(path, is_folder));
        matches.find(|found| !found.is_none()).is_some_and(|found| found.is_ignore())
    }

    /// Whether git tracks `path` or something under it. Without git, nothing is known to be tracked.
    pub fn tracks(&self, path: &Utf8Path) -> bool {
        let Some(repository) = &self.repository else { return false };
        let Ok(path) = path.strip_prefix(&repository.top) else { return false };
        let tracked = repository.tracked.get_or_init(|| {
            let listing = repository.ask(&["ls-files", "-z", "--cached"]);
            listing.split_terminator('\0').map(String::from).collect()
        });
        let below = format!("{path}/");
        tracked.contains(path.as_str())
            || tracked.range(below.clone()..).next().is_some_and(|next| next.starts_with(&below))
    }

    fn starting_at(top: &Utf8Path) -> Result<Self> {
        let repository = top
            .join(".git")
            .exists()
            .then(|| Rc::new(Repository { top: top.to_owned(), tracked: OnceCell::new() }));
        let of_user = gitconfig_excludes_path().and_then(|path| path.try_into().ok());
        let of_repository = repository.iter().flat_map(|repository| repository.exclude_files());
        let files: Vec<_> = of_user.into_iter().chain(of_repository).collect();
        let mut rules = Self { patterns: Vec::new(), repository };
        for file in files.iter().chain([&top.join(".gitignore")]) {
            rules = rules.with_file(top, file)?;
        }
        Ok(rules)
    }

    fn with_file(mut self, folder: &Utf8Path, file: &Utf8Path) -> Result<Self> {
        if !file.is_file() {
            return Ok(self);
        }
        let mut builder = GitignoreBuilder::new(folder);
        for line in files::read_text(file)?.lines() {
            // To git, too, a malformed pattern matches nothing.
            builder.add_line(None, line).ok();
        }
        self.patterns.push(builder.build().map_err(Error::input_from)?.into());
        Ok(self)
    }
}

impl Repository {
    fn exclude_files(&self) -> Vec<Utf8PathBuf> {
        let line_of = |file: &Utf8Path| files::read_text(file).unwrap_or_default();
        // In a submodule or a worktree, `.git` is a file that names git's folder.
        let link = self.top.join(".git");
        let own = match line_of(&link).strip_prefix("gitdir:") {
            Some(folder) => self.top.join(folder.trim()),
            None => link,
        };
        let shared = own.join(line_of(&own.join("commondir")).trim());
        let configured = self.ask(&["config", "--path", "core.excludesFile"]);
        vec![self.top.join(configured.trim()), shared.join("info/exclude")]
    }

    /// git accepts another user's repository if it is named. The file system monitor is the one
    /// program that such a repository's config could start here.
    fn ask(&self, arguments: &[&str]) -> String {
        let options = ["--git-dir=.git", "--work-tree=.", "-c", "core.fsmonitor="];
        let git = duct::cmd("git", options.iter().chain(arguments)).dir(&self.top);
        let git = git.env_remove("GIT_INDEX_FILE").stdin_null().stderr_null().stdout_capture();
        git.run().map(|ran| String::from_utf8_lossy(&ran.stdout).into_owned()).unwrap_or_default()
    }
}
