//! The printer. It works from the data, so a function that was built or edited prints as it now is.

mod block;
mod instruction;
mod memory;
mod tables;
mod yaml;

use std::fmt::{self, Display, Formatter};

use crate::cursor::{is_number, is_word_byte};
use crate::{File, Function, Instruction, Module};

/// A whole `.mir` file: the module of `file`, and then `functions`. [`File::default`] has no module.
pub fn print(file: &File, functions: &[Function]) -> String {
    let whole = show(|f| {
        module(f, file.module_text())?;
        functions.iter().try_for_each(|function| function.display(&file.module).fmt(f))
    });
    whole.to_string()
}

fn module(f: &mut Formatter, text: &str) -> fmt::Result {
    if text.is_empty() {
        return Ok(());
    }
    writeln!(f, "--- |")?;
    // YAML takes the first line's indentation for that of all, so no line may have less.
    let lines = || text.lines().filter(|line| !line.starts_with('#')).skip_while(|line| line.trim().is_empty());
    let margin = lines().next().map_or("", |first| &first[..first.len() - first.trim_start_matches(' ').len()]);
    for line in lines() {
        writeln!(f, "  {}", line.strip_prefix(margin).unwrap_or(line).trim_end())?;
    }
    writeln!(f, "...")
}

impl Function {
    /// The function's YAML document, from `---` to `...`.
    pub fn display<'a>(&'a self, module: &'a Module) -> impl Display + 'a {
        show(move |f| {
            writeln!(f, "---")?;
            let listed = tables::header(f, self, module)?;
            block::body(f, self, listed)?;
            writeln!(f, "...")
        })
    }
}

impl Instruction {
    /// The instruction on one line, with the class and type of each register that it defines.
    pub fn display<'a>(&'a self, function: &'a Function) -> impl Display + 'a {
        show(move |f| instruction::Printer { function, described_at_uses: &[] }.instruction(f, self))
    }
}

/// Makes a closure usable in a format string.
fn show(write: impl Fn(&mut Formatter) -> fmt::Result) -> impl Display {
    struct Shown<F>(F);
    impl<F: Fn(&mut Formatter) -> fmt::Result> Display for Shown<F> {
        fn fmt(&self, f: &mut Formatter) -> fmt::Result {
            self.0(f)
        }
    }
    Shown(write)
}

fn commas<T: Display>(items: impl IntoIterator<Item = T> + Clone) -> impl Display {
    show(move |f| {
        let separators = std::iter::once("").chain(std::iter::repeat(", "));
        separators.zip(items.clone()).try_for_each(|(separator, item)| write!(f, "{separator}{item}"))
    })
}

fn is_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(is_word_byte)
}

/// A name, in quotes if it needs them. A number stays bare, since it stands for something unnamed.
fn name(text: &str) -> impl Display {
    let is_bare = is_number(text) || is_word(text) && !text.starts_with(|first: char| first.is_ascii_digit());
    show(move |f| if is_bare { f.write_str(text) } else { quoted(text).fmt(f) })
}

fn quoted(text: &str) -> impl Display {
    let escaped = |byte: u8| {
        show(move |f| match byte {
            b' '..=b'~' if byte != b'"' && byte != b'\\' => char::from(byte).fmt(f),
            _ => write!(f, "\\{byte:02X}"),
        })
    };
    show(move |f| {
        f.write_str("\"")?;
        text.bytes().try_for_each(|byte| escaped(byte).fmt(f))?;
        f.write_str("\"")
    })
}

fn offset(bytes: i64) -> impl Display {
    show(move |f| match bytes {
        0 => Ok(()),
        1.. => write!(f, " + {bytes}"),
        _ => write!(f, " - {}", bytes.unsigned_abs()),
    })
}
