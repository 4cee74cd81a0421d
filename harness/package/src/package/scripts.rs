//! The links that installation scripts make and remove, read from their text.

use super::set::{PackageSet, Script};
use super::shell::{self, Command};
use super::tree::split;

/// Commands that only print their arguments, or test them.
const HARMLESS: [&str; 8] = ["echo", "printf", "cat", ":", "true", "[", "[[", "test"];
const LINKING: [&str; 7] =
    ["ln", "--slave", "--follower", "--install", "add_slave", "add_multiarch_slave", "symlink"];
const REMOVING: [&str; 4] = ["rm", "mv", "unlink", "dpkg-divert"];

/// A link that installation makes.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub path: String,
    pub target: String,
    /// The index of the package whose script makes it, if that is known.
    pub package: Option<usize>,
}

#[derive(Debug, Default)]
pub struct Scripts {
    /// The links from commands that a first installation is sure to run, with literal paths.
    pub links: Vec<Link>,
    /// The paths that such commands remove.
    pub removed: Vec<String>,
    /// The other commands that may run, one on each line. Only running them would show their effect.
    undecided: String,
}

impl Scripts {
    pub fn of(set: &PackageSet, triplet: &str) -> Self {
        let mut scripts = Self::default();
        for (index, package) in set.packages.iter().enumerate() {
            package.scripts.iter().for_each(|script| scripts.read(script, index, triplet));
        }
        scripts
    }

    fn read(&mut self, script: &Script, package: usize, triplet: &str) {
        for command in shell::commands(&script.text, script.argument) {
            let Command { words, outputs, is_certain, is_read } = &command;
            let arguments: Vec<_> = words[1..].iter().map(String::as_str).collect();
            let name = split(&words[0]).1;
            let links = links_of(name, &arguments, triplet);
            let operands = arguments.iter().filter(|word| !word.starts_with('-'));
            let is_exact =
                |(path, target): &(String, String)| is_literal(path) && is_literal(target);
            if *is_certain && !links.is_empty() && links.iter().all(is_exact) {
                for (path, target) in links {
                    self.links.retain(|link| link.path != path);
                    self.links.push(Link { path, target, package: Some(package) });
                }
            } else if *is_certain && name == "rm" && operands.clone().all(|path| is_literal(path)) {
                for path in operands {
                    self.links.retain(|link| link.path != *path);
                    self.removed.push((*path).to_owned());
                }
            } else if *is_read || !outputs.is_empty() || !HARMLESS.contains(&name) {
                self.undecided += &([&words[..], outputs].concat().join(" ") + "\n");
            }
        }
    }

    /// Whether an undecided command may make a link to the library with this stem.
    pub fn may_link(&self, stem: &str) -> bool {
        has_word(&self.undecided, &LINKING) && has_word(&self.undecided, &[stem])
    }

    /// Whether an undecided command may remove a file or a link of the library with this stem.
    pub fn may_remove(&self, stem: &str) -> bool {
        self.undecided.lines().any(|line| has_word(line, &REMOVING) && has_word(line, &[stem]))
    }

    /// Whether a script may put all of `folder` on the loader's path.
    pub fn may_register(&self, folder: &str) -> bool {
        let links_all =
            has_word(&self.undecided, &LINKING) && self.undecided.contains(&format!("{folder}/*"));
        let mut paths = self.links.iter().map(|link| &link.path).chain([&self.undecided]);
        links_all || paths.any(|text| text.contains("ld.so.conf"))
    }
}

fn has_word(text: &str, words: &[&str]) -> bool {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c);
    text.split(is_gap).any(|word| words.contains(&word))
}

fn is_literal(path: &str) -> bool {
    path.starts_with('/') && !path.contains(['$', '*', '?', '{'])
}

/// The path and the target of each link that a command makes. `add_slave` and
/// `add_multiarch_slave` are the functions of Debian's nvidia-alternative.
fn links_of(name: &str, arguments: &[&str], triplet: &str) -> Vec<(String, String)> {
    match (name, arguments) {
        ("update-alternatives" | "alternatives", _) => {
            let groups = arguments.windows(4);
            let links = groups.filter(|it| ["--install", "--slave", "--follower"].contains(&it[0]));
            links.map(|group| (group[1].into(), group[3].into())).collect()
        }
        ("add_slave", &[path, _name, target, ..]) => vec![(path.into(), target.into())],
        ("add_multiarch_slave", &[to, to_below, file, from, from_below, ..]) => vec![(
            format!("{to}/{triplet}/{to_below}{file}"),
            format!("{from}/{triplet}/{from_below}{file}"),
        )],
        ("ln", _) => link_of_ln(arguments).into_iter().collect(),
        _ => Vec::new(),
    }
}

fn link_of_ln(arguments: &[&str]) -> Option<(String, String)> {
    let (options, operands): (Vec<&str>, Vec<_>) =
        arguments.iter().partition(|it| it.starts_with('-'));
    let has = |short: char, long: &str| {
        options
            .iter()
            .any(|it| if it.starts_with("--") { it.starts_with(long) } else { it.contains(short) })
    };
    let [target, path] = operands[..] else { return None };
    let is_folder = !path.contains(".so") && !path.ends_with(".conf");
    let path = if is_folder { format!("{path}/{}", split(target).1) } else { path.to_owned() };
    // Only a plain symbolic link's target is relative to the link, and not to the working folder.
    let is_beside = !target.starts_with('/') && has('s', "--symbolic") && !has('r', "--relative");
    let target = if is_beside { format!("{}/{target}", split(&path).0) } else { target.to_owned() };
    (!has('t', "--target-directory")).then_some((path, target))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use rstest::rstest;

    use super::*;

    /// `LN` stands for a command that makes the link.
    fn read(script: &str) -> Scripts {
        let text = script.replace("LN", "ln -s own/libx.so.1 /usr/lib/t/libx.so.1");
        let mut scripts = Scripts::default();
        scripts.read(&Script { text, argument: "configure" }, 0, "t");
        scripts
    }

    #[rstest]
    #[case(r#"a="$(add_multiarch_slave /usr/lib "" libx.so.1 /usr/lib own/)""#)]
    #[case("update-alternatives --install \\\n /usr/lib/t/libx.so.1 x /usr/lib/t/own/libx.so.1 5")]
    #[case(
        "/sbin/alternatives  --slave '/usr/lib/t/libx.so.1' x \"/usr/lib/t/own/libx.so.1\"; ldconfig"
    )]
    #[case("ln -s -f own/libx.so.1 /usr/lib/t/libx.so.1 2>/dev/null || :")]
    #[case("ln -sf /usr/lib/t/own/libx.so.1 /usr/lib/t")]
    #[case("if [ \"$1\" = configure ] || [ -f /x ]; then\r\n LN\r\nfi")]
    #[case("if [ \"${1}\" = remove -o $1 = purge ]; then exit; elif false; then :; else LN; fi")]
    #[case("case \"$1\" in\n abort-*) exit 0;;\n (triggered|conf*) LN;;\n *) exit 1\nesac")]
    #[case("link() { [ $1 -eq 1 ] || return; LN; }\n(exit); link 1")]
    #[case("cat <<-'E'\nit's\n\tE\nrm -f /usr/lib/t/libx.so.1 && LN")]
    fn reads_a_link(#[case] script: &str) {
        let (path, target) = ("/usr/lib/t/libx.so.1".into(), "/usr/lib/t/own/libx.so.1".into());
        assert_eq!(read(script).links, [Link { path, target, package: Some(0) }]);
    }

    #[rstest]
    #[case("echo \"To debug, run: LN\" >&2")]
    #[case("echo 'one\nLN'")]
    #[case("true # LN")]
    #[case("cat <<E\nLN\nE")]
    #[case("if [ \"$1\" = abort-upgrade ]; then\n LN\nfi")]
    #[case("case $1 in configure) ;; *) LN ;; esac")]
    #[case("false && LN")]
    #[case("! true && LN")]
    #[case("exit 0\nLN")]
    #[case("unused() {\n LN\n}")]
    #[case("LN; rm /usr/lib/t/libx.so.1")]
    fn text_that_is_not_run_is_no_link(#[case] script: &str) {
        let scripts = read(script);
        assert!(scripts.links.is_empty() && !scripts.may_link("libx"), "{scripts:?}");
    }

    #[rstest]
    #[case("for l in libx; do\n ln -s $d/$l.so.1 /lib\ndone\n# ln -s /liby.so /lib")]
    #[case("if [ -e /dev/nvidia0 ]; then LN; fi")]
    #[case("[ -x /usr/bin/cuda-gdb ] || exit 0; LN")]
    #[case("echo 'LN' | sh")]
    #[case("ln own/libx.so.1 /usr/lib/t/libx.so.1")]
    #[case("posix.symlink('libx.so.2', '/usr/lib/t/libx.so.1')")]
    #[case("again() { again; again; }; again; LN")]
    fn a_link_that_depends_on_the_machine_is_only_possible(#[case] script: &str) {
        let scripts = read(script);
        assert!(scripts.links.is_empty() && scripts.may_link("libx"), "{scripts:?}");
        assert!(!scripts.may_link("liby") && !scripts.may_link("lib_"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_text_after_an_exit_makes_a_link(
            text in "(if |then |fi|case |in |esac|do |f|LN|<<|[$(){}`'\"\\\\;&|>#é \n]){0,40}"
        ) {
            read(&text);
            prop_assert_eq!(read(&format!("exit\n{text}")).links, []);
        }
    }
}
