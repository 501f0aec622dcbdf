//! llc's command line, as far as mirtv must understand it.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::text;

/// What says where output goes or asks for more of it, and changes no code. `*` ends a prefix.
const REPORTING: &str = "o filetype debug debug-only debug-pass debug-pass-manager print-* filter-print-funcs \
    filter-passes pass-remarks* stats stats-json save-stats time-* info-output-file split-dwarf-output simplify-mir";

/// How deep files of flags may name each other.
const DEEPEST_FILE: usize = 16;

#[derive(Clone)]
struct Argument {
    /// Without its dashes. `None` for an input.
    name: Option<String>,
    value: Option<String>,
    words: Vec<OsString>,
}

#[derive(Clone, Default)]
pub(crate) struct Arguments(Vec<Argument>);

fn is_listed(list: &str, name: &str) -> bool {
    list.split_whitespace().any(|item| mirtv_ir::fits(item, name))
}

/// The options that take the next word if they have no `=`. llc's help lists them only with a value.
pub(super) fn options_with_values(help: &str) -> HashSet<String> {
    let (mut with, mut without) = (HashSet::from(["p".to_owned()]), HashSet::new());
    for line in help.lines().filter_map(|line| line.strip_prefix("  -")) {
        let line = line.trim_start_matches('-');
        let (name, rest) = line.split_at(line.find([' ', '=', '[']).unwrap_or(line.len()));
        let needs_value = rest.starts_with("=<") || rest.starts_with(" <");
        if needs_value { &mut with } else { &mut without }.insert(name.to_owned());
    }
    with.retain(|name| name == "p" || !without.contains(name));
    with
}

/// Puts the words of each `@FILE` in its place. llc takes one that does not exist for an input. Adds the files
/// to `read`.
pub(super) fn expand_files(words: Vec<OsString>, depth: usize, read: &mut Vec<PathBuf>) -> Result<Vec<OsString>> {
    let mut all = Vec::new();
    for word in words {
        let Some(path) = word.to_str().and_then(|it| it.strip_prefix('@')).map(Path::new).filter(|it| it.exists())
        else {
            all.push(word);
            continue;
        };
        ensure!(depth < DEEPEST_FILE, "{} names itself", path.display());
        read.push(path.into());
        let contents = text::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let inner = shlex::split(&contents.replace('\r', " "));
        let inner = inner.with_context(|| format!("{}: a quote is never closed", path.display()))?;
        all.extend(expand_files(inner.into_iter().map(Into::into).collect(), depth + 1, read)?);
    }
    Ok(all)
}

impl Arguments {
    pub(super) fn parse(words: Vec<OsString>, mut takes_next: impl FnMut(&str) -> Result<bool>) -> Result<Arguments> {
        let (mut words, mut all) = (words.into_iter().peekable(), Vec::new());
        while let Some(word) = words.next() {
            if word == "--" {
                all.extend(words.by_ref().map(|input| Argument::of(super::input_argument(Path::new(&input)))));
                break;
            }
            let mut argument = Argument::of(word);
            // No option that mirtv looks at has a value that looks like an option.
            let may_be_value = words.peek().is_some_and(|next| {
                Argument::of(next.clone()).name.is_none() || argument.name.as_deref() == Some("mattr")
            });
            if let (Some(name), None, true) = (&argument.name, &argument.value, may_be_value)
                && takes_next(name)?
                && let Some(next) = words.next()
            {
                argument.value = Some(next.to_string_lossy().into_owned());
                argument.words.push(next);
            }
            all.push(argument);
        }
        Ok(Arguments(all))
    }

    pub fn words(&self) -> Vec<OsString> {
        self.0.iter().flat_map(|argument| argument.words.clone()).collect()
    }

    /// The word that is no option, nor an option's value.
    pub fn input(&self) -> Option<&Path> {
        self.0.iter().find(|argument| argument.name.is_none()).map(|argument| Path::new(&argument.words[0]))
    }

    pub fn without_input(&self) -> Arguments {
        let place = self.0.iter().rposition(|argument| argument.name.is_none());
        let others = self.0.iter().enumerate().filter(|(index, _)| Some(*index) != place);
        Arguments(others.map(|(_, argument)| argument.clone()).collect())
    }

    /// Whether any of `names`, which have spaces between them, is there.
    pub fn has(&self, names: &str) -> bool {
        self.0.iter().filter_map(|argument| argument.name.as_ref()).any(|name| is_listed(names, name))
    }

    fn named(&self, name: &str) -> impl DoubleEndedIterator<Item = &Argument> {
        self.0.iter().filter(move |argument| argument.name.as_deref() == Some(name))
    }

    /// The value that counts, which is the last.
    pub fn value(&self, name: &str) -> Option<String> {
        self.named(name).next_back()?.value.clone()
    }

    /// For an option that adds up its values: all of them, with commas between.
    pub fn list(&self, name: &str) -> Option<String> {
        let values: Vec<_> = self.named(name).filter_map(|argument| argument.value.as_deref()).collect();
        (!values.is_empty()).then(|| values.join(","))
    }

    pub fn is_on(&self, name: &str) -> bool {
        let is_false = |value: &String| value == "0" || value.eq_ignore_ascii_case("false");
        self.named(name).next_back().is_some_and(|argument| !argument.value.as_ref().is_some_and(is_false))
    }

    pub fn without(&self, names: &str) -> Arguments {
        let is_kept = |argument: &&Argument| argument.name.as_ref().is_none_or(|name| !is_listed(names, name));
        Arguments(self.0.iter().filter(is_kept).cloned().collect())
    }

    /// The same compilation, writing no file and saying no more than it must.
    pub fn quiet(&self) -> Arguments {
        self.without(REPORTING)
    }

    /// Adds words that each stand alone.
    pub fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Arguments {
        self.0.extend(words.into_iter().map(|word| Argument::of(word.into())));
        self
    }

    /// The words of a run that writes to `output`.
    pub fn writing(&self, output: &str) -> Vec<OsString> {
        [self.words(), vec!["-o".into(), output.into()]].concat()
    }
}

impl Argument {
    fn of(word: OsString) -> Argument {
        let text = word.to_string_lossy().into_owned();
        let option = text.strip_prefix('-').map(|rest| rest.trim_start_matches('-')).filter(|rest| !rest.is_empty());
        let (name, value) = option.and_then(|option| option.split_once('=')).unzip();
        let name = name.or(option).map(|name| if name == "p" { "passes" } else { name });
        Argument { name: name.map(Into::into), value: value.map(Into::into), words: vec![word] }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HELP: &str = "OPTIONS:
  --mattr=<a1,+a2>      - Features
  --mcpu=<cpu-name>     - The processor
  -o <filename>         - The output
  --outline             - May stand alone
  --outline=<value>     - Or have a value
    =always             -   One of them
  --regalloc=<value>    - The allocator
";

    fn parse(line: &str) -> Arguments {
        let with_values = options_with_values(HELP);
        Arguments::parse(line.split(' ').map(Into::into).collect(), |name| Ok(with_values.contains(name))).unwrap()
    }

    #[test]
    fn a_value_may_follow_its_option_in_either_way() {
        let arguments = parse("--mattr -lse -o - -mattr=+neon -regalloc fast -print-after-all -outline in.ll");
        assert_eq!(arguments.list("mattr").as_deref(), Some("-lse,+neon"));
        assert_eq!(arguments.input(), Some(Path::new("in.ll")));
        let expected = ["--mattr", "-lse", "-mattr=+neon", "-regalloc", "fast", "-outline", "in.ll"];
        assert_eq!(arguments.quiet().words(), expected);
    }

    #[test]
    fn the_last_value_counts_and_two_dashes_end_the_options() {
        let arguments = parse("-mcpu=a -fast -mcpu b -fast=false -safe=1 -- -in.ll");
        assert_eq!(arguments.value("mcpu").as_deref(), Some("b"));
        assert!(!arguments.is_on("fast") && arguments.is_on("safe"));
        assert_eq!(arguments.input(), Some(Path::new("./-in.ll")));
    }
}
