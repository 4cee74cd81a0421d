//! Where the specs of the Container Device Interface (CDI) are kept.

/// The folders that container engines search by default.
pub const CDI_FOLDERS: [&str; 2] = ["/etc/cdi", "/var/run/cdi"];

/// Engines ignore files with other extensions, such as a backup copy.
pub fn is_cdi_spec(path: &str) -> bool {
    path.ends_with(".yaml") || path.ends_with(".json")
}
