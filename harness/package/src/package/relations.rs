//! The dependencies that a package declares.

use itertools::Itertools;
use rattler_conda_types::{NamelessMatchSpec, ParseStrictness};

use super::set::{Format, Package};
use super::version_order;

/// How deep the brackets of an RPM dependency are read.
const DEPTH_LIMIT: usize = 16;

#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub requires: Vec<Dependency>,
    /// Packages that are installed by default, unless the user opts out.
    pub recommends: Vec<Dependency>,
    /// The reverse of `recommends`: this package is installed along with these.
    pub supplements: Vec<Dependency>,
    pub provides: Vec<Requirement>,
    pub conflicts: Vec<Dependency>,
    /// The packages that RPM removes when it installs this one. A provided name does not count.
    pub obsoletes: Vec<Requirement>,
    /// conda's bounds on packages that this one does not require.
    pub constrains: Vec<Requirement>,
}

#[derive(Clone, Debug)]
pub struct Dependency {
    /// As the package writes it.
    pub text: String,
    pub kind: DependencyKind,
}

#[derive(Clone, Debug)]
pub enum DependencyKind {
    One(Requirement),
    All(Vec<Dependency>),
    /// Debian's `a | b`. apt installs the first, unless it has one of the others.
    FirstOf(Vec<Dependency>),
    /// RPM's `(a or b)`. The solver may choose either.
    AnyOf(Vec<Dependency>),
    /// RPM's `if` and `unless`: a condition, what is needed with it, and what is needed without it.
    If(Box<[Dependency; 3]>),
}

impl Dependency {
    pub fn plain(text: &str) -> Self {
        Self { text: text.trim().to_owned(), kind: DependencyKind::One(Requirement::parse(text)) }
    }

    pub fn of_deb(text: &str) -> Self {
        if !text.contains('|') {
            return Self::plain(text);
        }
        let choices = text.split('|').map(Self::plain).collect();
        Self { text: text.trim().to_owned(), kind: DependencyKind::FirstOf(choices) }
    }

    pub fn of_rpm(text: &str) -> Self {
        Self::rich(text, 0)
    }

    fn rich(text: &str, depth: usize) -> Self {
        use DependencyKind::*;
        let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let Some(inner) = inner.filter(|_| depth < DEPTH_LIMIT) else { return Self::plain(text) };
        let mut level = 0i32;
        let words = inner.split(|c| {
            level += i32::from(c == '(') - i32::from(c == ')');
            level == 0 && c == ' '
        });
        let words = words.filter(|word| !word.is_empty()).collect_vec();
        let operators = ["and", "or", "if", "unless", "else", "with", "without"];
        let operands = words.split(|word| operators.contains(word));
        let mut operands = operands.map(|words| Self::rich(&words.join(" "), depth + 1));
        let nothing = || Self { text: String::new(), kind: All(Vec::new()) };
        let kind = match words.iter().copied().find(|word| operators.contains(word)) {
            Some("or") => AnyOf(operands.collect()),
            Some("without") => All(operands.take(1).collect()),
            Some(operator @ ("if" | "unless")) => {
                let [first, condition, other] =
                    [(); 3].map(|()| operands.next().unwrap_or_else(nothing));
                If(Box::new(if operator == "if" {
                    [condition, first, other]
                } else {
                    [condition, other, first]
                }))
            }
            _ => All(operands.collect()),
        };
        Self { text: text.to_owned(), kind }
    }

    /// Whether it holds where `has` says which requirements do.
    pub fn is_met(&self, has: &dyn Fn(&Requirement) -> bool) -> bool {
        use DependencyKind::*;
        match &self.kind {
            One(requirement) => has(requirement),
            All(parts) => parts.iter().all(|part| part.is_met(has)),
            FirstOf(parts) | AnyOf(parts) => parts.iter().any(|part| part.is_met(has)),
            If(parts) => parts[if parts[0].is_met(has) { 1 } else { 2 }].is_met(has),
        }
    }

    /// Every requirement that can be installed for this dependency.
    pub fn requirements(&self) -> Vec<&Requirement> {
        use DependencyKind::*;
        let parts = match &self.kind {
            One(requirement) => return vec![requirement],
            All(parts) | AnyOf(parts) => &parts[..],
            FirstOf(choices) => &choices[..1],
            If(parts) => &parts[1..],
        };
        parts.iter().flat_map(Self::requirements).collect()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Requirement {
    /// As the package writes it.
    pub text: String,
    pub name: String,
    /// An operator such as `>=`. A version with no operator means exactly that version.
    operator: String,
    /// Empty if any version will do.
    pub version: String,
}

impl Requirement {
    /// Parses `a (>= 1)`, `a>=1`, `a >= 1` or `a 1.*`, which covers every package format.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let is_operator = |c: char| "<>=!~".contains(c);
        let end = text.find(|c: char| c.is_whitespace() || is_operator(c)).unwrap_or(text.len());
        let (name, bound) = text.split_at(end);
        let bound = bound.trim_start_matches([' ', '(']);
        let version = bound.trim_start_matches(is_operator);
        Self {
            text: text.to_owned(),
            name: name.trim_end_matches('(').trim_end_matches(":any").to_owned(),
            operator: bound[..bound.len() - version.len()].to_owned(),
            version: version.trim().split([' ', ',', ')']).next().unwrap_or_default().to_owned(),
        }
    }

    /// Debian can add an architecture to a name, and RPM a processor, as in `libx(x86-64)`.
    pub fn names(&self, package: &Package) -> bool {
        let rest = self.name.strip_prefix(&package.name);
        let is_rpms = |rest: &str| {
            rest.starts_with('(')
                && package.relations.provides.iter().any(|it| it.name == self.name)
        };
        rest.is_some_and(|rest| {
            rest.is_empty()
                || rest.strip_prefix(':') == Some(&package.architecture)
                || is_rpms(rest)
        })
    }

    pub fn is_met_by_name(&self, package: &Package) -> bool {
        self.names(package) && self.accepts(package, &package.version)
    }

    pub fn is_met_by(&self, package: &Package) -> bool {
        // Only RPM lets a name that is provided with no version stand for every version.
        let provides = |provided: &Requirement| match provided.version.as_str() {
            _ if provided.name != self.name => false,
            "" => self.version.is_empty() || package.format == Format::Rpm,
            version => self.accepts(package, version),
        };
        self.is_met_by_name(package) || package.relations.provides.iter().any(provides)
    }

    /// Whether the manager of `package` takes `version` for this requirement.
    fn accepts(&self, package: &Package, version: &str) -> bool {
        if package.format == Format::Conda {
            return self.conda_accepts(version, &package.build);
        }
        let order = version_order::compare(package.format, version, &self.version);
        match (self.operator.as_str(), package.format) {
            _ if self.version.is_empty() => true,
            // In a control file, a single sign is the old spelling of these two.
            ("<=", _) | ("<", Format::Deb) => order.is_le(),
            (">=", _) | (">", Format::Deb) => order.is_ge(),
            ("<" | "<<", _) => order.is_lt(),
            (">" | ">>", _) => order.is_gt(),
            _ => order.is_eq(),
        }
    }

    /// What conda cannot read, it cannot install.
    fn conda_accepts(&self, version: &str, build: &str) -> bool {
        let bound = self.text.strip_prefix(&self.name).unwrap_or_default().trim();
        if bound.is_empty() {
            return true;
        }
        let spec = NamelessMatchSpec::from_str(bound, ParseStrictness::Lenient);
        let (Ok(spec), Ok(version)) = (spec, version.parse()) else { return false };
        spec.version.is_none_or(|bound| bound.matches(&version))
            && spec.build.is_none_or(|pattern| pattern.matches(build))
    }
}

#[cfg(test)]
mod tests {
    use Format::*;
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case(Deb, "libx", true)]
    #[case(Deb, "libx:any (= 1:550.163.01-2)", true)]
    #[case(Deb, "libx(=1:550.163.01-2)", true)]
    #[case(Deb, "libx (= 550.163.01-2)", false)]
    #[case(Deb, "libx (= 1:550.163.01)", false)]
    #[case(Deb, "libx (= 1:535.261.03-1)", false)]
    #[case(Deb, "libx (= 1:550.163.01-1)", false)]
    #[case(Deb, "libx (>= 1:550.163.01-2~)", true)]
    #[case(Deb, "libx (>= 600)", true)]
    #[case(Deb, "libx (<= 1:550.163.01)", false)]
    #[case(Deb, "libx (<< 1:550.1)", false)]
    #[case(Deb, "libx (<< 1:550.163.01)", false)]
    #[case(Deb, "libx (>> 1:550.163.01-2)", false)]
    #[case(Deb, "libx:amd64", true)]
    #[case(Deb, "libx:i386", false)]
    #[case(Deb, "libxy", false)]
    #[case(Deb, "any-libx", true)]
    #[case(Deb, "any-libx (>= 550)", false)]
    #[case(Rpm, "any-libx >= 550", true)]
    #[case(Rpm, "libx(x86-64) = 1:550.163.01", true)]
    #[case(Rpm, "libx(x86-64) = 3:550.163.01", false)]
    #[case(Rpm, "libx(x86-32) = 1:550.163.01", false)]
    #[case(Rpm, "libx = 1:550", false)]
    #[case(Pacman, "libx>=1:535", true)]
    #[case(Pacman, "libx>=1:560", false)]
    #[case(Pacman, "libx=1:550.163.01", true)]
    #[case(Conda, "libx", true)]
    #[case(Conda, "libx 550.*", true)]
    #[case(Conda, "libx 550", false)]
    #[case(Conda, "libx >=535,<550.0a0", false)]
    #[case(Conda, "libx 535.*|550.*", true)]
    #[case(Conda, "libx 535.261.03 h123_0", false)]
    #[case(Conda, "libx 550.163.01 h123_0", true)]
    #[case(Conda, "libx 550.163.01 h123_1", false)]
    fn a_requirement_is_read_as_its_package_manager_does(
        #[case] format: Format,
        #[case] text: &str,
        #[case] met: bool,
    ) {
        let version = if format == Conda { "550.163.01" } else { "1:550.163.01-2" };
        let mut package = Package {
            format,
            name: "libx".into(),
            version: version.into(),
            build: "h123_0".into(),
            architecture: "amd64".into(),
            ..Package::default()
        };
        package.relations.provides =
            ["libx(x86-64) = 1:550.163.01-2", "any-libx"].map(Requirement::parse).into();
        assert_eq!(Requirement::parse(text).is_met_by(&package), met);
    }
}
