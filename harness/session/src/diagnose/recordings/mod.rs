//! Replays sessions that were recorded with a real cuda-gdb, through the MI parser, the steps and
//! [`conclude`](super::conclude).

mod frozen;
mod mutations;
mod recording;
mod reference;
mod sanitizer;
