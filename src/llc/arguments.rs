//! llc's command line, as far as mirtv must understand it.

use std::ffi::OsString;

/// The options that mirtv reads or drops, and whose value may be the next word.
const WITH_VALUES: &str = "o mtriple mcpu mattr march run-pass passes start-before start-after stop-before stop-after \
    filetype x debug-only debug-pass print-before print-after filter-print-funcs filter-passes pass-remarks-output \
    info-output-file split-dwarf-output split-dwarf-file time-trace-file load load-pass-plugin";

/// What says where output goes or asks for more of it, and changes no code. `*` ends a prefix.
const REPORTING: &str = "o filetype debug debug-only debug-pass print-* filter-print-funcs filter-passes pass-remarks* \
    stats stats-json time-* info-output-file split-dwarf-output simplify-mir";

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
    list.split_whitespace().any(|item| item.strip_suffix('*').map_or(item == name, |prefix| name.starts_with(prefix)))
}

impl Arguments {
    pub fn parse(words: impl IntoIterator<Item = OsString>) -> Arguments {
        let (mut words, mut all) = (words.into_iter(), Vec::new());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy().into_owned();
            let option =
                text.strip_prefix('-').map(|rest| rest.trim_start_matches('-')).filter(|rest| !rest.is_empty());
            let (name, joined) = option.and_then(|option| option.split_once('=')).unzip();
            let name = name.or(option);
            let next = name.filter(|name| joined.is_none() && is_listed(WITH_VALUES, name)).and_then(|_| words.next());
            let value = joined.map(Into::into).or_else(|| Some(next.as_ref()?.to_string_lossy().into_owned()));
            all.push(Argument { name: name.map(Into::into), value, words: [word].into_iter().chain(next).collect() });
        }
        Arguments(all)
    }

    pub fn words(&self) -> Vec<OsString> {
        self.0.iter().flat_map(|argument| argument.words.clone()).collect()
    }

    /// The words that are no option that mirtv knows, nor its value. llc's input is among them.
    pub fn inputs(&self) -> impl Iterator<Item = &OsString> {
        self.0.iter().filter(|argument| argument.name.is_none()).flat_map(|argument| &argument.words)
    }

    /// Whether any of `names`, which have spaces between them, is there.
    pub fn has(&self, names: &str) -> bool {
        self.0.iter().filter_map(|argument| argument.name.as_ref()).any(|name| is_listed(names, name))
    }

    /// Every value that an option is given, with commas between them.
    pub fn value(&self, name: &str) -> Option<String> {
        let named = self.0.iter().filter(|argument| argument.name.as_deref() == Some(name));
        let values: Vec<_> = named.filter_map(|argument| argument.value.as_deref()).collect();
        (!values.is_empty()).then(|| values.join(","))
    }

    pub fn without(&self, names: &str) -> Arguments {
        let is_kept = |argument: &&Argument| argument.name.as_ref().is_none_or(|name| !is_listed(names, name));
        Arguments(self.0.iter().filter(is_kept).cloned().collect())
    }

    /// The same compilation, writing no file and saying no more than it must.
    pub fn quiet(&self) -> Arguments {
        self.without(REPORTING)
    }

    pub fn with(mut self, words: impl IntoIterator<Item = impl Into<OsString>>) -> Arguments {
        self.0.extend(Arguments::parse(words.into_iter().map(Into::into)).0);
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_follow_its_option_in_either_way() {
        let line = "-O0 --mattr +lse -o out.s -mattr=-neon -print-after-all -debug-entry-values in.ll -";
        let arguments = Arguments::default().with(line.split(' '));
        assert_eq!(arguments.value("mattr").as_deref(), Some("+lse,-neon"));
        assert_eq!(arguments.inputs().collect::<Vec<_>>(), ["in.ll", "-"]);
        assert_eq!(
            arguments.quiet().words(),
            ["-O0", "--mattr", "+lse", "-mattr=-neon", "-debug-entry-values", "in.ll", "-"]
        );
    }
}
