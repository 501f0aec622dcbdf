//! The command line's contract, tested on the built program.

mod bad_input;
mod cache;
mod help;
mod html;
mod own_passes;
mod pipeline;
mod reports;
mod results;
mod sandbox;
mod stand_in;
mod verdicts;
