//! Keeps the published schema of `run.json` current.

use crate::model::Run;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/run.schema.json");

#[test]
fn the_published_schema_is_current() {
    let schema = serde_json::to_string_pretty(&schemars::schema_for!(Run)).unwrap() + "\n";
    if std::env::var_os("UPDATE_SCHEMA").is_some() {
        fs_err::write(PATH, &schema).unwrap();
    }
    let current = fs_err::read_to_string(PATH).unwrap() == schema;
    assert!(current, "{PATH} is out of date; run `UPDATE_SCHEMA=1 cargo test --lib schema`");
}
