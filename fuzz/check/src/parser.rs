//! Any text is read or refused with a place, and what is read survives being printed and read again.

use std::fmt;

use arbitrary::Unstructured;
use mirtv_fuzz::Target;
use mirtv_ir::{Cfg, File, Function, MemFlags, ParseError, print};

use crate::subject::{Subject, below};
use crate::{Case, Finding};

pub struct Text(String);

impl Text {
    /// The bytes are the text. Those that start as no UTF-8 can are a generated file with some bytes spliced into it,
    /// which gets a run with no corpus past the first line.
    pub fn generate(bytes: &[u8]) -> Text {
        let [first @ 0x80..0xc0, rest @ ..] = bytes else { return Text(String::from_utf8_lossy(bytes).into()) };
        let mut bytes = Unstructured::new(rest);
        let (from_end, removed) = (bytes.arbitrary::<u16>().unwrap_or(0), below(&mut bytes, 8));
        let length = below(&mut bytes, 32).min(bytes.len());
        let inserted = bytes.bytes(length).unwrap_or_default().to_vec();
        let target = Target::ALL[usize::from(*first) % Target::ALL.len()];
        let mut text = Subject::generate(target, &mut bytes).file.unwrap_or_default().into_bytes();
        let end = text.len() - usize::from(from_end) % text.len();
        text.splice(end.saturating_sub(removed)..end, inserted);
        Text(String::from_utf8_lossy(&text).into())
    }

    fn judge_refusal(&self, error: &ParseError) -> Finding {
        let line = (error.line as usize).checked_sub(1).and_then(|line| self.0.split('\n').nth(line));
        match line {
            _ if error.message.contains(char::is_control) => Err(format!("a control character in {:?}", error.message)),
            Some(line) if (1..=line.chars().count() + 1).contains(&(error.column as usize)) => {
                Ok(format!("refused: {error}"))
            }
            _ => Err(format!("the text has no such place: {error}")),
        }
    }
}

fn parse(text: &str) -> Result<(File<'_>, Vec<Function>), ParseError> {
    let file = File::parse(text)?;
    let functions = file.functions.iter().map(|function| function.parse(&file.module)).collect::<Result<_, _>>()?;
    Ok((file, functions))
}

/// Removes what printing cannot keep: line numbers, and the mark of a range that llc itself failed to print.
fn comparable(mut function: Function) -> Function {
    function.line = 0;
    for instruction in function.blocks.iter_mut().flat_map(|block| &mut block.instructions) {
        instruction.line = 0;
        instruction.memory.iter_mut().for_each(|access| access.flags.remove(MemFlags::UNKNOWN_RANGE));
    }
    function
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_plain = |letter: char| !letter.is_control() || letter == '\n';
        self.0.chars().try_for_each(|it| if is_plain(it) { it.fmt(f) } else { it.escape_debug().fmt(f) })?;
        writeln!(f)
    }
}

impl Case for Text {
    fn check(&self) -> Finding {
        let (file, functions) = match parse(&self.0) {
            Ok(parsed) => parsed,
            Err(error) => return self.judge_refusal(&error),
        };
        functions.iter().for_each(|function| drop(Cfg::new(function).schedule()));
        let printed = print(&file, &functions);
        let fault = |what: &str| format!("{what}. It was printed as:\n{}", Text(printed.clone()));
        let (again, copies) =
            parse(&printed).map_err(|error| fault(&format!("what is printed is refused: {error}")))?;
        if print(&again, &copies) != printed {
            Err(fault("what is printed does not print as itself"))
        } else if again.module.globals != file.module.globals {
            Err(fault("printing changes the module"))
        } else if !functions.into_iter().map(comparable).eq(copies.into_iter().map(comparable)) {
            Err(fault("printing changes a function"))
        } else {
            Ok("read, printed and read again alike".into())
        }
    }
}
