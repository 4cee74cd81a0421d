//! Keeps the published schema of `run.json` current.

use warpcheck_core::model::Run;
use warpcheck_testing::checkout;

#[test]
fn the_published_schema_is_current() {
    let path = checkout("docs/run.schema.json");
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Run)).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        fs_err::write(&path, &schema).unwrap();
    }
    let current = fs_err::read_to_string(&path).unwrap() == schema;
    assert!(
        current,
        "{path} is out of date; run `UPDATE_SCHEMA=1 cargo test --workspace --lib schema`"
    );
}
