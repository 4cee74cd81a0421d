//! End-to-end tests: doctor.
