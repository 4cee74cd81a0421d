//! The packages and commands that install each part on each distribution.

use super::Distro;

const APT_REINSTALL: &str = "Run `sudo apt install --reinstall --no-remove PACKAGE` for the package \
    that `dpkg -S libcuda.so.1` names, or NVIDIA's installer again if it names none.";
const DNF_REINSTALL: &str = "Run `sudo dnf reinstall PACKAGE` for the package that `rpm -qf \
    /usr/lib64/libcuda.so.1` names, or NVIDIA's installer again if it names none.";
const ZYPPER_REINSTALL: &str = "Run `sudo zypper install --force PACKAGE` for the package that `rpm \
    -qf /usr/lib64/libcuda.so.1` names, or NVIDIA's installer again if it names none.";
const PACMAN_REINSTALL: &str = "Run `sudo pacman -Syu PACKAGE` for the package that `pacman -Qo \
    /usr/lib/libcuda.so.1` names, usually nvidia-utils, and reboot.";

/// The libraries that cuda-gdb's packages are known to lack, and the packages that hold them on
/// Debian and Ubuntu, on Fedora, and in conda.
const LIBRARY_PACKAGES: &[(&str, [&str; 3])] = &[
    ("libtinfo.so.5", ["libtinfo5", "ncurses-compat-libs", "ncurses=5"]),
    ("libncurses.so.5", ["libncurses5", "ncurses-compat-libs", "ncurses=5"]),
    ("libncursesw.so.5", ["libncursesw5", "ncurses-compat-libs", "ncurses=5"]),
    ("libtinfo.so.6", ["libtinfo6", "ncurses-libs", "ncurses"]),
    ("libncurses.so.6", ["libncurses6", "ncurses-libs", "ncurses"]),
    ("libncursesw.so.6", ["libncursesw6", "ncurses-libs", "ncurses"]),
    ("libgmp.so.10", ["libgmp10", "gmp", "gmp"]),
    ("libmpfr.so.6", ["libmpfr6", "mpfr", "mpfr"]),
    ("libexpat.so.1", ["libexpat1", "expat", "libexpat"]),
    ("liblzma.so.5", ["liblzma5", "xz-libs", "liblzma"]),
    ("libcrypt.so.1", ["libcrypt1", "libxcrypt-compat", "libxcrypt1"]),
];

/// The fix for the library that the loader's `message` names, if its package is known.
pub fn fix_for_library(message: &str, distro: Distro, has_root: bool) -> Option<String> {
    if message.contains("GLIBC_") {
        let fix = "This cuda-gdb was built for a newer C library. Use that of an older toolkit or \
                   of conda-forge, or a container with a newer system.";
        return Some(fix.to_owned());
    }
    let (library, [deb, rpm, conda]) =
        LIBRARY_PACKAGES.iter().find(|row| message.contains(row.0))?;
    let fix = match distro {
        _ if !has_root => {
            format!("Install conda's package {conda}, and add its folder `lib` to LD_LIBRARY_PATH.")
        }
        Distro::Debian | Distro::Ubuntu => format!("Run `sudo apt install {deb} --no-remove`."),
        Distro::Fedora => format!("Run `sudo dnf install {rpm}`."),
        _ => format!("Install {deb} on Debian and Ubuntu, or {rpm} on Fedora."),
    };
    Some(format!(
        "{fix} That package holds {library}. If your system no longer offers it, use a newer cuda-gdb."
    ))
}

/// How to install each part on one distribution.
pub struct Packages {
    pub backend: &'static str,
    pub driver: &'static str,
    pub debugger: &'static str,
    pub library: &'static str,
}

impl Packages {
    pub fn of(distro: Distro) -> Self {
        match distro {
            // A driver comes in flavours that conflict with each other. So these commands name the
            // package that is installed, or else forbid the removal of any.
            Distro::Debian => Self {
                backend: "Run `sudo apt install libcudadebugger1 --no-remove`: neither the driver \
                          nor cuda-gdb depends on it. If `dpkg -S libcuda.so.1` names no package, \
                          run NVIDIA's installer again instead.",
                driver: APT_REINSTALL,
                debugger: "If cuda-gdb is not installed, run `sudo apt install nvidia-cuda-gdb \
                           --no-remove --no-install-recommends`.",
                library: "`apt-file search LIBRARY` shows which package has it.",
            },
            Distro::Ubuntu => Self {
                backend: APT_REINSTALL,
                driver: APT_REINSTALL,
                debugger: "If cuda-gdb is not installed, run `sudo apt install nvidia-cuda-gdb \
                           --no-remove --no-install-recommends`, or take cuda-gdb-X-Y from NVIDIA's \
                           repository.",
                library: "`apt-file search LIBRARY` shows which package has it.",
            },
            Distro::Fedora => Self {
                backend: DNF_REINSTALL,
                driver: DNF_REINSTALL,
                debugger: "If cuda-gdb is not installed, run `sudo dnf install cuda-gdb-X-Y` with \
                           NVIDIA's repository.",
                library: "`dnf provides '*/LIBRARY'` shows which package has it.",
            },
            Distro::Suse => Self {
                backend: ZYPPER_REINSTALL,
                driver: ZYPPER_REINSTALL,
                debugger: "If cuda-gdb is not installed, run `sudo zypper install cuda-gdb-X-Y` \
                           with NVIDIA's repository.",
                library: "`zypper search --provides LIBRARY` shows which package has it.",
            },
            Distro::Arch => Self {
                backend: PACMAN_REINSTALL,
                driver: PACMAN_REINSTALL,
                debugger: "If cuda-gdb is not installed, run `sudo pacman -S cuda`, which puts it \
                           in /opt/cuda/bin.",
                library: "`pacman -F LIBRARY` shows which package has it.",
            },
            Distro::Nix => Self {
                backend: "It is part of nvidia-x11: add /run/opengl-driver/lib to \
                          LD_LIBRARY_PATH.",
                driver: "Take both libraries from /run/opengl-driver/lib.",
                debugger: "If cuda-gdb is not installed, add cudaPackages.cuda_gdb to your shell.",
                library: "`nix-locate LIBRARY` shows which package has it.",
            },
            Distro::Conda => Self {
                backend: "It comes with the host's driver or with cuda-compat, whose folder \
                          $CONDA_PREFIX/cuda-compat must be added to LD_LIBRARY_PATH.",
                driver: "Run `conda install --force-reinstall cuda-compat-impl`.",
                debugger: "If cuda-gdb is not installed, run `conda install -c conda-forge \
                           cuda-gdb`.",
                library: "Installing cuda-gdb with its dependencies installs it.",
            },
            Distro::Other => Self {
                backend: "It is in libcudadebugger1 on Debian, the installed flavour of \
                          libnvidia-compute on Ubuntu, the driver's cuda-libs package on Fedora, and nvidia-utils on \
                          Arch.",
                driver: "Reinstall the whole driver from a single source.",
                debugger: "If cuda-gdb is not installed, install the toolkit's cuda-gdb package.",
                library: "Your package manager's file search shows which package has it.",
            },
        }
    }
}
