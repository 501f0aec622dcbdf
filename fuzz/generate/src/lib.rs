//! Random functions that are valid by construction.
//!
//! A [`Function`] is a small typed program whose operations are generic opcodes. One table says what each opcode takes
//! and gives, and the generator finds or makes operands to suit, so no attempt is ever thrown away and any bytes make a
//! function. [`mir`] prints functions as they would stand before the legalizer, and [`llvm_ir`] as LLVM IR.
//!
//! ```
//! use mirtv_fuzz::{Function, Profile, Target};
//!
//! let profile = Profile::tiny(Target::AArch64);
//! let functions: Vec<_> = (0..100).map(|seed| Function::from_seed(&profile, seed)).collect();
//! assert!(functions.iter().any(|function| function.opcodes().contains("G_ADD")));
//! assert!(mirtv_fuzz::mir(&functions).unwrap().contains("name: f99"));
//! ```
//!
//! # What a function needs in order to run
//!
//! A pointer parameter points to [`BUFFER_BYTES`] bytes, and the global `table` has [`DATA_BYTES`]. Both are aligned to
//! 16. The function may call these, of which `stir` may change the 16 bytes that it is given:
//!
//! ```c
//! uint32_t mix_words(uint32_t, uint32_t, uint32_t);
//! uint64_t mix_longs(uint64_t, uint64_t);
//! double mix_floats(float, double);
//! uint32_t mix_many(/* ten of uint32_t, so that some go on the stack */);
//! void stir(uint8_t *);
//! ```

mod allocated;
mod convention;
mod generate;
mod mutate;
mod print;
mod profile;
mod program;
mod reduce;
mod table;

pub use allocated::{Allocated, allocated_mir};
pub use mutate::mutate;
pub use print::{llvm_ir, mir};
pub use profile::{Language, Profile, Target};
pub use program::{Function, Type};
pub use reduce::reduce;

/// The size of the global, and of the part of the buffer that a function computes with.
pub const DATA_BYTES: u32 = 256;
/// After its data, the buffer receives each value that nothing else uses.
pub const BUFFER_BYTES: u32 = 2048;
