//! A thread's managed network.

mod questions;

pub(super) use self::questions::Questions;
