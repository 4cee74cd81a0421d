//! Renders, compares and joins stored runs.
