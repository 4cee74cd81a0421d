//! The families of distributions whose packages differ.

use serde::{Deserialize, Serialize};

/// The distribution whose packages and commands a fix should name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Distro {
    Debian,
    Ubuntu,
    Fedora,
    Suse,
    Arch,
    Nix,
    Conda,
    #[default]
    Other,
}

impl Distro {
    /// From the text of `/etc/os-release`. A derivative counts as its nearest parent.
    pub fn from_os_release(text: &str) -> Self {
        let value = |key| text.lines().find_map(|line| line.trim().strip_prefix(key));
        let values = ["ID=", "ID_LIKE="].into_iter().filter_map(value);
        let mut ids = values.flat_map(|value| value.split([' ', '"', '\'']));
        ids.find_map(Self::from_id).unwrap_or_default()
    }

    fn from_id(id: &str) -> Option<Self> {
        match id {
            "debian" => Some(Self::Debian),
            "ubuntu" => Some(Self::Ubuntu),
            "fedora" | "rhel" | "centos" => Some(Self::Fedora),
            "suse" | "opensuse" | "sles" => Some(Self::Suse),
            "arch" => Some(Self::Arch),
            "nixos" => Some(Self::Nix),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("VERSION_ID=\"12\"\nID=debian\n", Distro::Debian)]
    #[case("ID_LIKE=debian\r\nID=ubuntu\r\n", Distro::Ubuntu)]
    #[case("ID=linuxmint\nID_LIKE=\"ubuntu debian\"", Distro::Ubuntu)]
    #[case("ID=\"rocky\"\nID_LIKE=\"rhel centos fedora\"", Distro::Fedora)]
    #[case("ID='opensuse-leap'\nID_LIKE='suse opensuse'", Distro::Suse)]
    #[case("ID=manjaro\nID_LIKE=arch", Distro::Arch)]
    #[case("ID=alpine", Distro::Other)]
    fn a_derivative_is_its_nearest_parent(#[case] text: &str, #[case] distro: Distro) {
        assert_eq!(Distro::from_os_release(text), distro);
    }
}
