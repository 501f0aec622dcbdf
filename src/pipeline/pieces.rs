//! Cuts a module of LLVM IR into pieces that can be compiled alone.
//!
//! llc walks the whole module each time that it prints a function, so a trace takes time in proportion to the number of
//! functions times the module's size. The pieces' traces together take linear time. A piece may compile otherwise than
//! the whole does, which shows when its trace is held against the real MIR.

use std::collections::{BTreeSet, HashMap};

use super::form::unquoted;

/// The number of functions times the bytes of IR at which printing costs about as much as starting llc does.
const WORK: usize = 1_300_000;

/// What a compile unit lists. That would bring in the debug information of the whole module.
const LISTS: [&str; 5] = ["enums: ", "retainedTypes: ", "globals: ", "imports: ", "macros: "];

pub(super) struct Piece {
    pub text: String,
    /// As the module spells them, without quotes.
    pub functions: Vec<String>,
}

/// A top-level item of the module.
struct Entity {
    text: String,
    /// For a function that is defined: its name, and a body to stand in for it where it is only named.
    definition: Option<(String, String)>,
}

struct Module {
    entities: Vec<Entity>,
    /// From names such as `@f`, `!3` and `#0`.
    by_name: HashMap<String, usize>,
    /// What every piece has.
    roots: Vec<usize>,
}

#[derive(Clone, Default)]
struct Selection {
    /// The functions that have their bodies.
    own: BTreeSet<usize>,
    all: BTreeSet<usize>,
    bytes: usize,
}

pub(super) fn is_worth_cutting(functions: usize, module_bytes: usize) -> bool {
    functions > 1 && functions * module_bytes > 4 * WORK
}

/// `module` is as llc prints it: one item on a line, apart from the bodies of functions.
pub(super) fn cut(module: &str) -> Vec<Piece> {
    let module = Module::read(module);
    let mut base = Selection::default();
    module.reach(&mut base, module.roots.clone());
    let (mut pieces, mut selection) = (Vec::new(), base.clone());
    for function in (0..module.entities.len()).filter(|&index| module.entities[index].definition.is_some()) {
        let mut larger = selection.clone();
        module.add_body(&mut larger, function);
        if !selection.own.is_empty() && larger.own.len() * larger.bytes > WORK {
            pieces.push(module.piece(&selection));
            larger = base.clone();
            module.add_body(&mut larger, function);
        }
        selection = larger;
    }
    pieces.push(module.piece(&selection));
    pieces
}

/// A module with one function's body, and what that needs.
pub(crate) fn only(module: &str, function: &str) -> Option<String> {
    let (module, mut selection) = (Module::read(module), Selection::default());
    let is_wanted = |entity: &Entity| entity.definition.as_ref().is_some_and(|found| found.0 == function);
    module.reach(&mut selection, module.roots.clone());
    module.add_body(&mut selection, module.entities.iter().position(is_wanted)?);
    Some(module.piece(&selection).text)
}

/// The names of the functions that a module defines.
pub(super) fn defined(module: &str) -> Vec<String> {
    Module::read(module).entities.into_iter().filter_map(|entity| Some(entity.definition?.0)).collect()
}

/// Each name in some text, with its sigil.
fn names(text: &str) -> impl Iterator<Item = &str> {
    unquoted(text).filter(|found| b"@%!#$".contains(&found.1)).map(|(at, _)| {
        let rest = &text[at + 1..];
        let is_word = |letter: char| letter.is_ascii_alphanumeric() || "-$._".contains(letter);
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"').map(|close| close + 2),
            None => rest.find(|letter| !is_word(letter)),
        };
        &text[at..at + 1 + length.unwrap_or(rest.len())]
    })
}

impl Module {
    fn read(text: &str) -> Module {
        let mut module = Module { entities: Vec::new(), by_name: HashMap::new(), roots: Vec::new() };
        let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with(';'));
        while let Some(line) = lines.next() {
            let is_function = line.starts_with("define ") || line.starts_with("declare ");
            let has_name = is_function || line.starts_with(['@', '%', '!', '$']) || line.starts_with("attributes ");
            let name = names(line).find(|name| has_name && (!is_function || name.starts_with('@'))).unwrap_or_default();
            let mut entity = Entity { text: format!("{line}\n"), definition: None };
            if line.starts_with("define ") {
                let header = line.split(" !dbg ").next().unwrap_or(line).trim_end_matches('{');
                let stub = format!("{header} {{\nunreachable\n}}\n");
                entity.definition = Some((name.trim_start_matches('@').trim_matches('"').into(), stub));
                entity.text.extend(lines.by_ref().take_while(|line| *line != "}").flat_map(|line| [line, "\n"]));
                entity.text += "}\n";
            } else if line.starts_with('!') && line.contains("!DICompileUnit(") {
                let fields = line.trim_end_matches(')').split(", ");
                let kept: Vec<_> = fields.filter(|field| !LISTS.iter().any(|list| field.starts_with(list))).collect();
                entity.text = kept.join(", ") + ")\n";
            }
            let is_numbered = name.get(1..).is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
            // Unnamed globals and types keep their numbers only if all are there.
            let is_root = match name.as_bytes().first() {
                Some(b'!') => !is_numbered,
                Some(b'@' | b'%') => is_numbered,
                Some(_) => false,
                None => !line.starts_with("uselistorder"),
            };
            module.roots.extend(is_root.then_some(module.entities.len()));
            module.by_name.insert(name.into(), module.entities.len());
            module.entities.push(entity);
        }
        module
    }

    fn text(&self, selection: &Selection, index: usize) -> &str {
        let entity = &self.entities[index];
        entity.definition.as_ref().filter(|_| !selection.own.contains(&index)).map_or(&entity.text, |found| &found.1)
    }

    fn add_body(&self, selection: &mut Selection, function: usize) {
        selection.own.insert(function);
        selection.all.remove(&function);
        self.reach(selection, vec![function]);
    }

    fn reach(&self, selection: &mut Selection, mut wanted: Vec<usize>) {
        while let Some(index) = wanted.pop() {
            if selection.all.insert(index) {
                let text = self.text(selection, index);
                selection.bytes += text.len();
                wanted.extend(names(text).filter_map(|name| self.by_name.get(name)));
                // A bare `comdat` is that of the global's own name.
                let own = names(text).find(|name| name.starts_with('@'));
                wanted.extend(own.and_then(|name| self.by_name.get(&name.replacen('@', "$", 1))));
            }
        }
    }

    fn piece(&self, selection: &Selection) -> Piece {
        let name = |&index: &usize| self.entities[index].definition.as_ref().map(|found| found.0.clone());
        Piece {
            text: selection.all.iter().map(|&index| self.text(selection, index)).collect(),
            functions: selection.own.iter().filter_map(name).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_piece_has_what_its_functions_name_and_no_more() {
        let long = "  call void @small()\n".repeat(WORK / 20);
        let module = format!(
            "target triple = \"aarch64\"\n@used = global i8 0\n@other = global i8 0\n\
            define void @large() #0 {{\n{long}store i8 0, ptr @used, !tbaa !1\n}}\n\
            define internal void @small() !dbg !2 {{\nstore i8 1, ptr @other\n}}\n\
            attributes #0 = {{ nounwind }}\n!1 = !{{!\"@other\"}}\n!2 = !DISubprogram()\n"
        );
        let pieces = cut(&module);
        assert_eq!(pieces.iter().map(|piece| piece.functions.join(" ")).collect::<Vec<_>>(), ["large", "small"]);
        let has = |piece: usize, text: &str| pieces[piece].text.contains(text);
        assert!(has(0, "@used =") && has(0, "#0 =") && has(0, "!1 =") && has(0, "@small() {\nunreachable"));
        assert!(!has(0, "@other =") && !has(0, "!2 =") && !has(1, "@large"));
        assert!(has(1, "target triple") && has(1, "@other =") && has(1, "!2 ="));
    }
}
