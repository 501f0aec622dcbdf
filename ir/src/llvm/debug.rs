//! Where debug information says that an instruction comes from.

use super::metadata::number;
use crate::Module;
use crate::limits::MAX_NESTING;

const PLACES: [&str; 4] = ["!DILocation(", "!DISubprogram(", "!DILexicalBlock", "!DIFile("];

/// The node that `text` defines, if it is a place in the source or a scope: its number and its fields.
pub(super) fn place(text: &str) -> Option<(u32, Box<str>)> {
    let (name, value) = text.lines().next()?.split_once('=')?;
    let value = value.trim().trim_start_matches("distinct ");
    PLACES.iter().any(|kind| value.starts_with(kind)).then(|| Some((number(name)?, value.into())))?
}

/// What follows a key, up to the end of the node.
fn field<'t>(node: &'t str, key: &str) -> Option<&'t str> {
    [format!("({key}: "), format!(" {key}: ")].iter().find_map(|key| Some(node.split_once(key.as_str())?.1))
}

impl Module {
    /// The file and the line that an instruction of LLVM IR was compiled from, given its text.
    pub fn source_line(&self, instruction: &str) -> Option<(&str, u32)> {
        let node = |text: &str| self.places.get(&number(text.split([',', ')']).next()?)?).map(|node| &**node);
        let location = node(instruction.rsplit_once("!dbg ")?.1)?;
        let line = field(location, "line")?.split([',', ')']).next()?.parse().ok().filter(|&line| line > 0)?;
        let outwards = std::iter::successors(Some(location), |it| node(field(it, "file").or(field(it, "scope"))?));
        let file = outwards.take(MAX_NESTING).find_map(|it| field(it, "filename"))?;
        Some((file.split('"').nth(1)?, line))
    }
}
