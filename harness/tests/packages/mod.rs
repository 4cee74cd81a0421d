//! End-to-end tests: packages.
