//! A mirror's credentials reach the mirror, and nothing else.

use rstest::rstest;

use super::channel::{Fault, Mock};
use super::{got, value};
use crate::provision::{ProvisionError, Provisioner};

const SECRET: &str = "SECRETKEY";

#[track_caller]
fn assert_refused_in_private(provisioner: &Provisioner, why: &str) {
    let Err(ProvisionError::Error(error)) = provisioner.driver(&value("compat:600")) else {
        panic!("an error");
    };
    let told = format!("{} {error:?}", error.report());
    assert!(told.contains(why) && !told.contains(SECRET), "{told}");
}

#[rstest]
#[case::password("http://me:SECRETKEY@HOST/mock", "Basic bWU6U0VDUkVUS0VZ")]
#[case::conda_token("http://HOST/t/SECRETKEY/mock", "GET /t/SECRETKEY/mock/")]
#[case::any_path("HTTP://HOST/SECRETKEY/org/mock/", "GET /SECRETKEY/org/mock/")]
#[case::query("http://HOST/mock?token=SECRETKEY", "?token=SECRETKEY HTTP")]
fn credentials_are_sent_and_never_kept(#[case] address: &str, #[case] sent: &str) {
    let mut mock = Mock::with_drivers(&["600.01.02"]);
    mock.url = address.replace("HOST", mock.url.split('/').nth(2).unwrap());
    mock.state().credential = "another".into();
    assert_refused_in_private(&mock.provisioner(), "401");

    mock.state().credential = sent.into();
    mock.state().faults.extend([Fault::NotFound; 3]);
    assert_refused_in_private(&mock.provisioner(), "404");
    let lock = mock.folder.path.join("warpcheck.lock");
    got(mock.locked(Some(&lock), false).unwrap().driver(&value("compat:600")));

    assert!(lock.exists());
    for entry in walkdir::WalkDir::new(&mock.folder.path) {
        let path = entry.unwrap().into_path();
        let contents = std::fs::read(&path).unwrap_or_default();
        let text = format!("{path:?} {}", String::from_utf8_lossy(&contents));
        assert!(!text.contains(SECRET) && !text.contains(sent), "{path:?}");
    }
}

#[rstest]
#[case("htps://me:SECRETKEY@127.0.0.1/mock")]
#[case("me:SECRETKEY@127.0.0.1/mock")]
#[case("http://127.0.0.1:SECRETKEY/mock")]
fn a_mistyped_address_is_not_quoted(#[case] address: &str) {
    let mock = Mock::with_drivers(&[]);
    let fetcher =
        crate::provision::fetch::Fetcher::new(super::servers(address), None, false).unwrap();
    assert_refused_in_private(&Provisioner::new(&mock.cache, fetcher), "WARPCHECK_CHANNEL must be");
}
