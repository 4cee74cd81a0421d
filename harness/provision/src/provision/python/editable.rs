//! Makes an editable install import the copy of its sources.
//!
//! An installer leaves their full path in a `.pth` file, or in a finder module that such a file
//! imports. Where a copy lies is known only when it runs, so each path becomes a Python expression.

use std::sync::LazyLock;

use camino::{Utf8Path, Utf8PathBuf};
use regex::Regex;
use warpcheck_core::project::{Listing, Reason, Scope, Shape};
use warpcheck_core::support::{Result, digest, files};
use warpcheck_session::agent::PROJECT_VARIABLE;

use super::records::children;
use crate::provision::layout::Layout;
use crate::provision::project_copy::report_omitted;

/// In the tree: the sources that lie in neither the project nor the environment.
const OUTSIDE: &str = ".warpcheck-editable";
const PREFIX: &str = "__import__('sys').prefix";

pub struct Redirector<'a> {
    project: Utf8PathBuf,
    sites: &'a [Utf8PathBuf],
    /// Where the packages of all `sites` lie in the tree.
    site_place: &'a Utf8Path,
    is_for_bundle: bool,
}

impl<'a> Redirector<'a> {
    pub fn new(
        project: &Utf8Path,
        sites: &'a [Utf8PathBuf],
        site_place: &'a Utf8Path,
        is_for_bundle: bool,
    ) -> Self {
        Self { project: real(project), sites, site_place, is_for_bundle }
    }

    pub fn redirect(&self, layout: &mut Layout) -> Result<()> {
        for site in self.sites.iter().rev() {
            let place =
                |file: &Utf8Path| self.site_place.join(file.file_name().unwrap_or_default());
            // Only installers read these. Python finds the same folder in `easy-install.pth`.
            children(site, "egg-link").for_each(|link| layout.remove(&place(&link)));
            for file in children(site, "pth") {
                if !layout.holds(&place(&file)) {
                    continue;
                }
                let (text, mut rewritten) = (files::read_text(&file)?, String::new());
                for line in text.lines() {
                    rewritten += &(self.line_of_pth(site, line, layout)? + "\n");
                }
                layout.add_text(place(&file), rewritten);
                for finder in imported_by(&text).map(|name| site.join(format!("{name}.py"))) {
                    if layout.holds(&place(&finder)) {
                        let code =
                            self.code(&files::read_text(&finder)?, finder.file_name(), layout)?;
                        layout.add_text(place(&finder), code);
                    }
                }
            }
        }
        Ok(())
    }

    fn line_of_pth(&self, site: &Utf8Path, line: &str, layout: &mut Layout) -> Result<String> {
        if line.starts_with("import ") || line.starts_with("import\t") {
            return self.code(line, None, layout);
        }
        let is_path = !line.starts_with('#') && !line.trim().is_empty();
        let path = is_path.then(|| self.expression(&site.join(line.trim_end()), true, layout));
        Ok(match path.transpose()?.flatten() {
            Some(path) => format!("import sys; sys.path.append({path})"),
            None => line.to_owned(),
        })
    }

    /// Replaces each string that is a full path. Only an editable install's finder brings files along.
    fn code(&self, code: &str, name: Option<&str>, layout: &mut Layout) -> Result<String> {
        static PATH: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"(?:\b[ru])?(?:'(/[^'\\\n]+/[^'\\\n]+)'|"(/[^"\\\n]+/[^"\\\n]+)"|'(/\w+)'|"(/\w+)")"#)
                .expect("a constant pattern")
        });
        let is_finder =
            name.is_some_and(|name| name.contains("editable")) || code.contains("editables");
        let (mut rewritten, mut copied) = (String::new(), 0);
        for found in PATH.captures_iter(code) {
            let (whole, (_, [path])) = (found.get_match(), found.extract());
            let may_copy = is_finder && path.matches('/').count() > 1;
            if let Some(expression) = self.expression(path.into(), may_copy, layout)? {
                rewritten += &code[copied..whole.start()];
                rewritten += &expression;
                copied = whole.end();
            }
        }
        Ok(rewritten + &code[copied..])
    }

    /// Python code for the place of `path` in the copies, if it has one.
    fn expression(
        &self,
        path: &Utf8Path,
        may_copy: bool,
        layout: &mut Layout,
    ) -> Result<Option<String>> {
        let path = real(path);
        let joined = |base: &str, rest: &Utf8Path| {
            let rest = if rest == "" { String::new() } else { format!("/{rest}") };
            // A string in JSON is one in Python too.
            Some(format!("({base} + {})", serde_json::Value::from(rest.trim_end_matches('/'))))
        };
        if let Some(rest) = self.sites.iter().find_map(|site| path.strip_prefix(real(site)).ok()) {
            return Ok(joined(PREFIX, &self.site_place.join(rest)));
        }
        if let Ok(rest) = path.strip_prefix(&self.project) {
            return Ok(joined(&format!("__import__('os').environ['{PROJECT_VARIABLE}']"), rest));
        }
        // setuptools names a module without its suffix.
        let module = Utf8PathBuf::from(format!("{path}.py"));
        let Some(source) = [&path, &module].into_iter().find(|it| may_copy && it.exists()) else {
            return Ok(None);
        };
        let folder = Utf8Path::new(OUTSIDE).join(digest::short(&digest::of_bytes(path.as_str())));
        let place = |path: &Utf8Path| folder.join(path.file_name().unwrap_or_default());
        if source.is_dir() {
            self.add_sources(source, &place(source), layout)?;
        } else {
            layout.add(place(source), source);
        }
        Ok(joined(PREFIX, &place(&path)))
    }

    /// An editable package's compiled modules lie among its sources, and are ignored by git. A bundle
    /// takes no other ignored file.
    fn add_sources(&self, folder: &Utf8Path, place: &Utf8Path, layout: &mut Layout) -> Result<()> {
        let mut scope = Scope { is_for_bundle: self.is_for_bundle, ..Scope::default() };
        for omitted in Listing::of(folder, &scope)?.omitted {
            let Some(path) = Utf8Path::from_path(omitted.path()) else { continue };
            let is_wanted = !self.is_for_bundle || path.extension() == Some("so");
            let is_file = matches!(omitted.shape, Shape::File | Shape::Program);
            if omitted.reason == Reason::Ignored && is_file && is_wanted {
                scope.named.push(path.to_owned());
            }
        }
        let listing = Listing::of(folder, &scope)?;
        if self.is_for_bundle {
            warpcheck_core::progress::notice(format_args!(
                "The bundle takes the editable install {folder}"
            ));
            report_omitted(folder.as_str(), &listing.omitted);
        }
        layout.add_listing(place, listing);
        Ok(())
    }
}

fn imported_by(pth: &str) -> impl Iterator<Item = &str> {
    let words = pth.split([' ', '\t', ';', ',', '\n']).filter(|word| !word.is_empty());
    words.clone().zip(words.skip(1)).filter(|(word, _)| *word == "import").map(|(_, name)| name)
}

/// `path` without links, as far as it exists.
fn real(path: &Utf8Path) -> Utf8PathBuf {
    match (path.canonicalize_utf8(), path.parent(), path.file_name()) {
        (Ok(real), ..) => real,
        (_, Some(parent), Some(name)) => real(parent).join(name),
        _ => path.to_owned(),
    }
}
