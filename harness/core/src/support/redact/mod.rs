//! Keeps private text out of everything that is published or sent away.
//!
//! A [`Redactor`] removes secrets and the home folder, and leaves the rest readable for the user's
//! own team. An [`Anonymizer`] goes further for a bug report, and also removes what would tell a
//! stranger where the run was made. [`secret_in_file`] judges whole files.

mod anonymizer;
mod credentials;
mod files;
mod labels;
mod redactor;
mod source;
#[cfg(test)]
mod tests;
mod variables;

pub use anonymizer::Anonymizer;
pub use files::{SecretFile, is_secret_path, secret_in_file};
pub use labels::{homes_in, label, with_home};
pub use redactor::{Redactor, could_be_same, holds_credential};
pub use source::in_free_text;
