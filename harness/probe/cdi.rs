//! Where the specs of the Container Device Interface lie.

/// Where engines look, unless they are told otherwise.
pub const CDI_FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];

/// Engines pass over other files, such as a copy that was set aside.
pub fn is_cdi_spec(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".json")
}
