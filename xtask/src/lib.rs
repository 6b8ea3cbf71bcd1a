//! The part of the development tasks that pinfold's own tests use too.

pub mod package;
pub mod programs;
