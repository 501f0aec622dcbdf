//! The pseudocode of each of AMD's manuals, and the names that they have for LLVM's opcodes.

use std::cell::OnceCell;
use std::fs;

use rustc_hash::FxHashMap;

use super::errata::INCOMPLETE;
use super::syntax::{Parsed, Statement, parse};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../target/amd-pseudocode-0.14.0");

/// Each manual, and a processor that it describes.
const MANUALS: [(&str, &str); 3] = [("rdna3", "gfx1150"), ("rdna4", "gfx1200"), ("cdna", "gfx950")];

/// A part of LLVM's name, and what some manual has in its place.
#[rustfmt::skip]
const RENAMES: &[(&str, &str)] = &[
    ("ANDN2", "AND_NOT1"), ("ORN2", "OR_NOT1"), ("S_ADD_U64", "S_ADD_NC_U64"), ("S_SUB_U64", "S_SUB_NC_U64"),
    ("S_ADD_", "S_ADD_CO_"), ("S_SUB_", "S_SUB_CO_"), ("S_ADDK_", "S_ADDK_CO_"),
    ("V_ADD_", "V_ADD_NC_"), ("V_SUB_", "V_SUB_NC_"), ("V_SUBREV_", "V_SUBREV_NC_"),
    ("ADDC_", "ADD_CO_CI_"), ("SUBB_", "SUB_CO_CI_"), ("SUBBREV_", "SUBREV_CO_CI_"),
    ("ADDC_", "ADDC_CO_"), ("SUBB_", "SUBB_CO_"), ("SUBBREV_", "SUBBREV_CO_"),
    ("MAD_U64", "MAD_CO_U64"), ("MAD_I64", "MAD_CO_I64"), ("DOT2C_", "DOT2ACC_"),
    ("FF1_", "CTZ_"), ("FLBIT_I32_B", "CLZ_I32_U"), ("FLBIT_", "CLS_"),
    ("FFBH_U32", "CLZ_I32_U32"), ("FFBH_I32", "CLS_I32"), ("FFBL_", "CTZ_I32_"),
    ("_FLR_", "_FLOOR_"), ("_RPI_", "_NEAREST_"), ("PKRTZ", "PK_RTZ"), ("LEGACY_F32", "DX9_ZERO_F32"), ("_TRU_", "_T_"),
    ("MIN_F", "MIN_NUM_F"), ("MAX_F", "MAX_NUM_F"), ("3_F", "3_NUM_F"),
];

struct Entry {
    text: String,
    code: OnceCell<Parsed<Vec<Statement>>>,
}

pub struct Manual {
    pub name: &'static str,
    pub cpu: &'static str,
    entries: FxHashMap<String, Entry>,
}

/// Reads a line of a Python dictionary, such as `VOP2Op.V_OR_B32_E32: '...',`.
fn entry(line: &str) -> Option<(String, Entry)> {
    let (key, quoted) = line.trim().strip_suffix(',')?.split_once(": ")?;
    let name = key.split_once("Op.")?.1.trim_end_matches("_E32").trim_end_matches("_E64");
    let text = quoted.get(1..quoted.len() - 1)?.replace("\\n", "\n").replace("\\'", "'");
    Some((name.to_owned(), Entry { text, code: OnceCell::new() }))
}

impl Manual {
    pub fn all() -> [Manual; 3] {
        MANUALS.map(|(name, cpu)| {
            let path = format!("{FOLDER}/{name}/str_pcode.py");
            let text = fs::read_to_string(&path).unwrap_or_else(|error| {
                panic!("{path}: {error}\nRun scripts/fetch-pseudocode to get AMD's pseudocode.")
            });
            Manual { name, cpu, entries: text.lines().filter_map(entry).collect() }
        })
    }

    /// This manual's name for an opcode. LLVM's suffixes for encodings are in lower case.
    pub fn name_of(&self, opcode: &str) -> Option<String> {
        let is_upper = |word: &&str| !word.contains(char::is_lowercase);
        let stem = opcode.split('_').take_while(is_upper).collect::<Vec<_>>().join("_");
        let renamed = RENAMES.iter().map(|(ours, theirs)| stem.replacen(ours, theirs, 1));
        [stem.clone()]
            .into_iter()
            .chain(renamed)
            .find(|name| self.entries.contains_key(name) && !INCOMPLETE.contains(&(self.name, name)))
    }

    pub fn code(&self, name: &str) -> Parsed<&[Statement]> {
        let entry = self.entries.get(name).ok_or_else(|| format!("there is no {name}"))?;
        entry.code.get_or_init(|| parse(&entry.text)).as_deref().map_err(String::clone)
    }
}
