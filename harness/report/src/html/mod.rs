//! A run as one HTML page that needs no network. The summary is plain HTML. The page's script
//! draws the matrix and each cell's details from the JSON that [`data`] makes.

mod data;
mod page;
mod transcripts;

pub use page::Page;
