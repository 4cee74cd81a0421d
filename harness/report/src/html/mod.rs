//! A run as one HTML page that needs no network. The summary is plain HTML. The page's script
//! draws the compatibility table, the matrix and all details from the JSON that [`data`] makes.

mod activities;
mod compatibility;
mod data;
mod page;
mod transcripts;

pub use page::Page;
