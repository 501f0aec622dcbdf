//! The command line's contract, tested on the built program.

mod bad_input;
mod baseline;
mod budget;
mod cache;
mod ci_formats;
mod coverage;
mod facts;
mod files;
mod fuzz;
mod help;
mod html;
mod limits;
mod own_passes;
mod pass_names;
mod pipeline;
mod reduce;
mod reports;
mod results;
mod sandbox;
mod shards;
mod silence;
mod stand_in;
mod steps;
mod stored;
mod verdicts;
