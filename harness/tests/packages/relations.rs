//! Declared dependencies must pull in the back end, and the libraries that it needs.

use rstest::rstest;

use super::check;
use super::make::{Format, Format::*, PLAIN, Recipe};
use super::stage::{ENTRY_POINTS, Stage, VERSION};
use crate::common::Ran;

const NOT_PULLED_IN: &str = "backend-missing/not-pulled-in";
const DRIVER: Recipe = Recipe { name: "nvidia-driver", ..PLAIN };
const BACKEND: Recipe = Recipe { name: "backend", requires: &["libcuda1"], ..PLAIN };

/// Checks `libcuda1` and `backend` together with packages that have no files.
fn check_split(format: Format, others: &[Recipe]) -> Ran {
    check_with_backend(format, BACKEND, others)
}

fn check_with_backend(format: Format, recipe: Recipe, others: &[Recipe]) -> Ran {
    let libcuda = Stage::empty(format.lib()).with_libcuda(VERSION);
    let backend = Stage::empty(format.lib()).with_backend(VERSION, ENTRY_POINTS, "");
    let empty = Stage::empty("usr/share");
    let mut files = vec![
        libcuda.pack_as(format, Recipe { name: "libcuda1", ..PLAIN }),
        backend.pack_as(format, recipe),
    ];
    files.extend(others.iter().map(|recipe| empty.pack_as(format, *recipe)));
    check(&files.iter().map(AsRef::as_ref).collect::<Vec<_>>(), &[])
}

#[rstest]
fn a_metapackage_must_bring_the_back_end(#[values(Deb, Rpm, Pacman, Conda)] format: Format) {
    check_split(format, &[]).finds(&[]).lists("notes", "libcuda1 does not bring backend");
    check_split(format, &[Recipe { requires: &["libcuda1"], ..DRIVER }]).finds(&[NOT_PULLED_IN]);
    let middle = Recipe { name: "middle", requires: &["backend"], ..PLAIN };
    check_split(format, &[Recipe { requires: &["middle"], ..DRIVER }, middle]).finds(&[]);
}

#[rstest]
#[case::exact(Deb, "Pre-Depends: backend (= 580.65.06-1)", true)]
#[case::another_version(Deb, "Pre-Depends: backend (= 535.261.03-1)", false)]
#[case::recommended(Deb, "Recommends: backend", true)]
#[case::older_one_recommended(Deb, "Recommends: backend (<< 580)", false)]
#[case::suggested(Deb, "Suggests: backend", false)]
#[case::second_choice(Deb, "Pre-Depends: libcuda1 | backend", false)]
#[case::as_debian_has_it(Deb, "Pre-Depends: nvidia-driver-libs, nvidia-support", false)]
#[case::through_another_metapackage(Deb, "Pre-Depends: nvidia-driver-580", true)]
#[case::another_revision(Deb, "Pre-Depends: backend (= 580.65.06-2)", false)]
#[case::first_choice(Deb, "Pre-Depends: backend | other", true)]
#[case::in_conflict(Deb, "Recommends: backend\nBreaks: backend (<< 590)", false)]
#[case::an_older_one_in_conflict(Deb, "Recommends: backend\nBreaks: backend (<< 580.65.06)", true)]
#[case::rpm_condition_met(Rpm, "Requires: libcuda1, (backend if libcuda1)", true)]
#[case::rpm_condition_against(Rpm, "Requires: libcuda1, (other if libcuda1 else backend)", false)]
#[case::rpm_choice_settled(Rpm, "Requires: libcuda1, (backend or libcuda1)", false)]
#[case::rpm_exact(Rpm, "Requires: backend = 580.65.06-1", true)]
#[case::rpm_newer(Rpm, "Requires: backend >= 590", false)]
#[case::rpm_rich(Rpm, "Requires: (libcuda1 and backend)", true)]
#[case::rpm_by_file(Rpm, "Requires: /usr/lib64/libcudadebugger.so.1", true)]
#[case::rpm_suggested(Rpm, "Suggests: backend", false)]
fn a_relation_counts_if_it_installs(
    #[case] format: Format,
    #[case] fields: &str,
    #[case] counts: bool,
) {
    check_split(format, &[Recipe { fields, ..DRIVER }]).finds(if counts {
        &[]
    } else {
        &[NOT_PULLED_IN]
    });
}

#[rstest]
#[case::deb_architecture(Deb, Recipe { architecture: "s390x", ..BACKEND }, "package for s390x")]
#[case::rpm_architecture(Rpm, Recipe { flags: "--target s390x", ..BACKEND }, "package for s390x")]
#[case::pacman_architecture(Pacman, Recipe { architecture: "armv7h", ..BACKEND }, "for armv7h")]
#[case::conda_architecture(Conda, Recipe { architecture: "osx-64", ..BACKEND }, "for osx-64")]
#[case::deb_conflict(Deb, Recipe { fields: "Conflicts: libcuda1", ..BACKEND }, "conflicts with")]
#[case::rpm_conflict(Rpm, Recipe { fields: "Conflicts: (libcuda1 or other)", ..BACKEND }, "conflicts with")]
#[case::rpm_obsoletes(Rpm, Recipe { fields: "Obsoletes: libcuda1 < 590", ..BACKEND }, "obsoletes")]
#[case::pacman_conflict(Pacman, Recipe { fields: "conflict = libcuda1>=580", ..BACKEND }, "conflicts with")]
#[case::conda_constraint(Conda, Recipe { fields: "libcuda1 <580", ..BACKEND }, "allows only")]
#[case::deb_revision(Deb, Recipe { requires: &["libcuda1 (= 580.65.06)"], ..BACKEND }, "requires")]
#[case::deb_choices(Deb, Recipe { requires: &["libcuda1 (<< 500) | libcuda1 (>> 600)"], ..BACKEND }, "requires")]
#[case::rpm_epoch(Rpm, Recipe { requires: &["libcuda1 = 3:580.65.06"], ..BACKEND }, "requires")]
#[case::rpm_range(Rpm, Recipe { requires: &["(libcuda1 >= 500 with libcuda1 < 580)"], ..BACKEND }, "requires")]
#[case::pacman_version(Pacman, Recipe { requires: &["libcuda1=580"], ..BACKEND }, "requires")]
#[case::conda_range(Conda, Recipe { requires: &["libcuda1 >=535,<580"], ..BACKEND }, "requires")]
fn a_back_end_must_be_installable_beside_libcuda(
    #[case] format: Format,
    #[case] backend: Recipe,
    #[case] why: &str,
) {
    check_with_backend(format, backend, &[]).finds(&[NOT_PULLED_IN]).says(why);
}

#[rstest]
#[case::architecture(Recipe { architecture: "s390x", ..PLAIN }, true)]
#[case::conflict(Recipe { fields: "Breaks: nvidia-driver (>= 580)", ..PLAIN }, true)]
#[case::version(Recipe { fields: "Pre-Depends: libcuda1 (<< 580)", ..PLAIN }, true)]
#[case::another_choice(Recipe { fields: "Pre-Depends: libcuda1 (<< 580) | other", ..PLAIN }, false)]
#[case::own_name(Recipe { fields: "Provides: any\nConflicts: any", ..PLAIN }, false)]
fn all_that_the_metapackage_requires_must_be_installable(
    #[case] middle: Recipe,
    #[case] is_fault: bool,
) {
    let driver = Recipe { requires: &["libs", "backend"], ..DRIVER };
    check_split(Deb, &[driver, middle]).finds(if is_fault { &[NOT_PULLED_IN] } else { &[] });
}

#[test]
fn a_fuller_metapackage_does_not_excuse_the_usual_one() {
    let full =
        Recipe { name: "nvidia-driver-full", requires: &["nvidia-driver", "backend"], ..PLAIN };
    check_split(Deb, &[DRIVER, full])
        .finds(&[NOT_PULLED_IN])
        .says("neither nvidia-driver nor")
        .says("installing nvidia-driver-full brings it");
}

#[test]
fn a_metapackage_of_any_name_counts_at_the_top_of_the_set() {
    let stack = Recipe { name: "gpu-stack", requires: &["libcuda1"], ..PLAIN };
    check_split(Deb, &[stack]).finds(&[NOT_PULLED_IN]);
    check_split(Deb, &[stack, Recipe { requires: &["gpu-stack", "backend"], ..DRIVER }]).finds(&[]);
}

#[test]
fn a_back_end_that_libcuda_requires_from_outside_the_set_is_not_checked() {
    let stage = Stage::empty(Deb.lib()).with_libcuda(VERSION);
    let package = stage.pack_as(Deb, Recipe { requires: &["libcudadebugger1"], ..PLAIN });
    check(&[&package], &[]).finds(&[]).lists("not_checked", "requires libcudadebugger1");
    check(&[&package], &["--strict"]).exits(4);
}

#[rstest]
#[case(Deb, "libhelper1 (>= 1)")]
#[case(Rpm, "libhelper.so.1()(64bit)")]
#[case(Pacman, "helper>=1")]
#[case(Conda, "libhelper >=1")]
fn a_dependency_is_shipped_or_declared(#[case] format: Format, #[case] requirement: &str) {
    let stage = Stage::healthy(format.lib()).with_helper();
    assert_eq!(
        check(&[&stage.pack(format)], &[]).finds(&[]).json()["drivers"][0]["backend_loads"],
        true
    );

    let stage = stage.then("rm libhelper*");
    let package = stage.pack_as(format, Recipe { requires: &[requirement], ..PLAIN });
    check(&[&package], &[])
        .finds(&[])
        .lists("not_checked", "libhelper.so.1 is not in the set or on");
}

#[test]
fn a_dependency_in_another_package_must_be_required() {
    let stage = Stage::healthy(Deb.lib()).with_helper().then("rm libhelper*");
    let helper = Stage::empty(Deb.lib()).with("libhelper", "1.0", "", "");
    let other = helper.pack_as(Deb, Recipe { name: "extras", ..PLAIN });
    let unrelated = stage.pack_as(Deb, Recipe { requires: &["libssl3"], ..PLAIN });
    check(&[&unrelated], &[]).finds(&["backend-missing/dependency-missing"]);
    check(&[&unrelated, &other], &[]).exits(1).says("does not require extras");
    check(&[&stage.pack_as(Deb, Recipe { requires: &["extras"], ..PLAIN }), &other], &[])
        .finds(&[]);
}

#[rstest]
#[case(Rpm, "Requires: libcuda1, (backend if cuda-gdb)")]
#[case(Rpm, "Requires: (libcuda1 and (backend >= 580 or other))")]
#[case(Deb, "Pre-Depends: libcuda1, backend | libcuda1")]
fn a_relation_that_may_not_install_is_not_checked(#[case] format: Format, #[case] fields: &str) {
    let ran = check_split(format, &[Recipe { fields, ..DRIVER }]);
    ran.finds(&[]).lists("not_checked", "whether nvidia-driver brings backend: that depends on");
}

#[test]
fn a_link_in_a_package_of_its_own_must_be_brought_too() {
    let libraries = Stage::healthy(Deb.lib()).then("rm libcudadebugger.so.1");
    let link =
        Stage::empty(Deb.lib()).then("ln -s libcudadebugger.so.580.65.06 libcudadebugger.so.1");
    let driver = Stage::empty("usr/share");
    let (libraries, link) =
        (libraries.pack(Deb), link.pack_as(Deb, Recipe { name: "libs-dev", ..PLAIN }));
    let with = |requires| {
        check(&[&libraries, &link, &driver.pack_as(Deb, Recipe { requires, ..DRIVER })], &[])
    };
    with(&["libs"]).finds(&[NOT_PULLED_IN]).says("recommends libs-dev");
    with(&["libs", "libs-dev"]).finds(&[]);
}

#[test]
fn a_display_driver_that_brings_no_libcuda_needs_no_back_end() {
    let (libraries, empty) = (Stage::healthy(Rpm.lib()), Stage::empty("usr/share"));
    let cuda = Recipe { name: "nvidia-driver-cuda", requires: &["libs"], ..PLAIN };
    let files = [libraries.pack(Rpm), empty.pack_as(Rpm, DRIVER), empty.pack_as(Rpm, cuda)];
    check(&[&files[0], &files[1], &files[2]], &["--strict"]).finds(&[]);
}
