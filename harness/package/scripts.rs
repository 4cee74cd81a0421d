//! The links that installation scripts make, read from their text.

use super::set::PackageSet;

/// A link that installation makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub path: String,
    pub target: String,
}

#[derive(Debug, Default)]
pub struct Scripts {
    /// The links from commands whose paths are literal.
    pub links: Vec<Link>,
    /// The other lines. Only running them would show their effect.
    unparsed: String,
}

impl Scripts {
    pub fn of(set: &PackageSet, triplet: &str) -> Self {
        let mut scripts = Self::default();
        for package in &set.packages {
            scripts.read(&package.scripts, triplet);
        }
        scripts
    }

    fn read(&mut self, script: &str, triplet: &str) {
        let script = script.replace("\r\n", "\n").replace("\\\n", " ");
        for line in script.lines().filter(|line| !line.trim_start().starts_with('#')) {
            let is_gap = |c: char| c.is_whitespace() || ";()".contains(c);
            let words = line.split(is_gap).filter(|word| !word.is_empty());
            let words: Vec<_> = words.map(|word| word.trim_matches(['"', '\''])).collect();
            let links = (0..words.len()).filter_map(|start| link_at(&words[start..], triplet));
            let (literal, computed): (Vec<_>, Vec<_>) = links.partition(Link::is_literal);
            if literal.is_empty() || !computed.is_empty() {
                self.unparsed.extend([line, "\n"]);
            }
            self.links.extend(literal);
        }
    }

    /// Whether an unparsed line may make a link to the library with this stem.
    pub fn may_link(&self, stem: &str) -> bool {
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        self.makes_links() && self.unparsed.split(is_gap).any(|word| word == stem)
    }

    /// Whether a script may put all of `folder` on the loader's path.
    pub fn may_register(&self, folder: &str) -> bool {
        let links_all = self.makes_links() && self.unparsed.contains(&format!("{folder}/*"));
        let mut paths = self.links.iter().map(|link| &link.path).chain([&self.unparsed]);
        links_all || paths.any(|text| text.contains("ld.so.conf"))
    }

    fn makes_links(&self) -> bool {
        let commands = ["ln", "--slave", "--follower", "--install"];
        self.unparsed.split_whitespace().any(|word| commands.contains(&word))
    }
}

impl Link {
    fn is_literal(&self) -> bool {
        let is_computed = |path: &str| path.contains(['$', '`', '*']);
        self.path.starts_with('/') && !is_computed(&self.path) && !is_computed(&self.target)
    }
}

/// The link that a command at the start of `words` makes. `add_slave` and `add_multiarch_slave`
/// are the functions of Debian's nvidia-alternative.
fn link_at(words: &[&str], triplet: &str) -> Option<Link> {
    let (path, target) = match *words {
        ["--install" | "--slave" | "--follower" | "add_slave", path, _name, target, ..] => {
            (path.to_owned(), target.to_owned())
        }
        ["add_multiarch_slave", to, to_below, file, from, from_below, ..] => (
            format!("{to}/{triplet}/{to_below}{file}"),
            format!("{from}/{triplet}/{from_below}{file}"),
        ),
        ["ln", ref rest @ ..] => {
            let mut paths = rest.iter().take(8).filter(|word| !word.starts_with('-'));
            let (target, path) = (*paths.next()?, *paths.next()?);
            let name = super::tree::split(target).1;
            let is_folder = !path.contains(".so");
            (if is_folder { format!("{path}/{name}") } else { path.to_owned() }, target.to_owned())
        }
        _ => return None,
    };
    let beside = format!("{}/{target}", super::tree::split(&path).0);
    Some(Link { target: if target.starts_with('/') { target } else { beside }, path })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn read(script: &str) -> Scripts {
        let mut scripts = Scripts::default();
        scripts.read(script, "t");
        scripts
    }

    #[rstest]
    #[case(r#"$(add_multiarch_slave /usr/lib "" libx.so.1 /usr/lib own/)"#)]
    #[case("update-alternatives --install \\\n /usr/lib/t/libx.so.1 x /usr/lib/t/own/libx.so.1 5")]
    #[case("  --slave '/usr/lib/t/libx.so.1' x \"/usr/lib/t/own/libx.so.1\"; ldconfig")]
    #[case("ln -s -f own/libx.so.1 /usr/lib/t/libx.so.1")]
    #[case("ln -sf /usr/lib/t/own/libx.so.1 /usr/lib/t")]
    fn reads_a_link(#[case] script: &str) {
        let (path, target) = ("/usr/lib/t/libx.so.1".into(), "/usr/lib/t/own/libx.so.1".into());
        assert_eq!(read(script).links, [Link { path, target }]);
    }

    #[test]
    fn a_computed_link_is_possible_and_a_comment_is_none() {
        let scripts =
            read("for l in libx; do\n ln -s $d/$l.so.1 /lib\ndone\n# ln -s /liby.so /lib");
        assert_eq!(scripts.links, []);
        assert!(scripts.may_link("libx"));
        assert!(!scripts.may_link("liby") && !scripts.may_link("lib_"));
    }
}
