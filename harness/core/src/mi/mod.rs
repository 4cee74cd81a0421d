//! GDB/MI, the protocol in which programs talk to gdb. [`Reader`] reads the records that cuda-gdb
//! really writes, some of which break the protocol's grammar.

mod command;
mod parse;
mod record;
pub mod types;

pub use command::{console, quote};
pub use parse::{Reader, is_well_formed};
pub use record::{Fields, Record, Stream, Value};
