//! Packs a staging root with each format's own tool.

use camino::Utf8PathBuf;

use super::stage::{Stage, VERSION, shell};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Deb,
    Rpm,
    Pacman,
    Conda,
    Tar,
    Run,
    Folder,
}

impl Format {
    /// Where the format's packages have their libraries.
    pub fn lib(self) -> &'static str {
        match self {
            Self::Deb if cfg!(target_arch = "aarch64") => "usr/lib/aarch64-linux-gnu",
            Self::Deb => "usr/lib/x86_64-linux-gnu",
            Self::Rpm | Self::Folder => "usr/lib64",
            Self::Pacman => "usr/lib",
            Self::Conda => "cuda-compat",
            Self::Tar => "driver/lib",
            Self::Run => ".",
        }
    }
}

#[derive(Clone, Copy)]
pub struct Recipe<'a> {
    pub name: &'a str,
    pub requires: &'a [&'a str],
    /// Extra lines for the control file, the spec's preamble or `.PKGINFO`; or conda's `constrains`.
    pub fields: &'a str,
    /// What runs after installation.
    pub script: &'a str,
    /// Extra arguments for the packaging tool.
    pub flags: &'a str,
    /// For all formats but RPM, whose tool takes it as a flag.
    pub architecture: &'a str,
}

pub const PLAIN: Recipe =
    Recipe { name: "libs", requires: &[], fields: "", script: "", flags: "", architecture: "all" };

impl Stage {
    pub fn pack(&self, format: Format) -> Utf8PathBuf {
        self.pack_as(format, PLAIN)
    }

    /// Packs the stage into a file with no extension, since formats are recognised by content.
    pub fn pack_as(&self, format: Format, recipe: Recipe) -> Utf8PathBuf {
        let script = match format {
            Format::Deb => self.deb(recipe),
            Format::Rpm => self.rpm(recipe),
            Format::Pacman => self.pacman(recipe),
            Format::Conda => self.conda(recipe),
            Format::Tar => format!("tar -C root -cf $OUT {} .", recipe.flags),
            Format::Run => self.run(recipe),
            Format::Folder => return self.root(),
        };
        shell(&self.project.root, &format!("OUT=$PWD/{}; {script}", recipe.name));
        self.project.root.join(recipe.name)
    }

    fn deb(
        &self,
        Recipe { name, requires, fields, script, flags, architecture }: Recipe,
    ) -> String {
        let depends = [&["libc6"], requires].concat().join(",\n ");
        let control = format!(
            "Package: {name}\nVersion: {VERSION}-1\nArchitecture: {architecture}\nMaintainer: none\n\
             Description: a test\nDepends: {depends}\n{fields}\n"
        );
        self.project.write("root/DEBIAN/control", control);
        self.project.write("root/DEBIAN/postinst", format!("#!/bin/sh\n{script}\n"));
        format!("chmod -R 755 root/DEBIAN; dpkg-deb {flags} -b root $OUT; rm -r root/DEBIAN")
    }

    fn rpm(&self, Recipe { name, requires, fields, script, flags, .. }: Recipe) -> String {
        let requires: String = requires.iter().map(|it| format!("Requires: {it}\n")).collect();
        let spec = format!(
            "Name: {name}\nVersion: {VERSION}\nRelease: 1\nSummary: a test\nLicense: none\n\
             AutoReqProv: no\n{requires}{fields}\n%description\n%install\n\
             cp -a {}/. %{{buildroot}}\n%post\n{script}\n%files\n/*\n",
            self.root()
        );
        self.project.write("spec", spec);
        format!(
            "rpmbuild -bb spec -D \"_topdir $PWD/rpm\" -D '__os_install_post %nil' \
             -D '_build_id_links none' {flags}; mv rpm/RPMS/*/*.rpm $OUT"
        )
    }

    /// Packs as makepkg does. makepkg itself refuses to run as root.
    fn pacman(&self, Recipe { name, requires, fields, architecture, .. }: Recipe) -> String {
        let depends: String = requires.iter().map(|it| format!("depend = {it}\n")).collect();
        let info = format!(
            "pkgname = {name}\npkgver = {VERSION}-1\narch = {architecture}\n{depends}{fields}"
        );
        self.project.write("root/.PKGINFO", info);
        "cd root; bsdtar -cf - .PKGINFO * | zstd -qfo $OUT; rm .PKGINFO".into()
    }

    fn conda(&self, Recipe { name, requires, fields, architecture, .. }: Recipe) -> String {
        let index = serde_json::json!({ "name": name, "version": VERSION, "depends": requires, "subdir": architecture, "constrains": fields.lines().collect::<Vec<_>>() });
        self.project.write("info/index.json", index.to_string());
        self.project.write("metadata.json", r#"{"conda_pkg_format_version": 2}"#);
        "tar --zstd -cf info-a.tar.zst info; tar -C root --zstd -cf pkg-a.tar.zst .
         zip -q0 a.zip metadata.json *-a.tar.zst; mv a.zip $OUT"
            .into()
    }

    /// As in NVIDIA's installer, only the manifest holds the links and modes.
    fn run(&self, Recipe { flags, .. }: Recipe) -> String {
        format!(
            r"rm -rf installer; cp -a root installer; cd installer
              printf 'A driver\n{VERSION}\n\nnvidia\n\n\n\n\n' > .manifest
              find . -type f -name 'lib*' -printf '%P 0%m CUDA_LIB NATIVE / MODULE:gpgpu\n' >> .manifest
              find . -type l -printf '%P 0000 CUDA_SYMLINK NATIVE / %l MODULE:gpgpu\n' -delete >> .manifest
              chmod 755 lib*
              makeself -q {flags} . $OUT driver touch $OUT.ran"
        )
    }
}
