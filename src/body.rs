//! A refuted function's code, with what each line computed from the counterexample.

use mirtv_ir::{Function, FunctionText};
use mirtv_verifier::Site;
use serde::{Deserialize, Serialize};

use crate::finding::Location;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Body {
    /// Where the first line lies. The others follow it with no gap.
    #[serde(flatten)]
    pub start: Location,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// Which execution the value is from. `None` if the line did not run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visit: Option<u32>,
}

impl Body {
    fn new(file: &str, line: u32, texts: impl Iterator<Item = String>) -> Body {
        let lines = texts.map(|text| Line { text, value: None, visit: None }).collect();
        Body { start: Location { file: file.into(), line, column: None }, lines }
    }

    /// What follows the function's `body:`.
    pub fn of_text(file: &str, function: &FunctionText) -> Body {
        let key = function.text.lines().position(|line| line.trim_start().starts_with("body:") && !function.is_llvm_ir);
        let skipped = key.map_or(0, |key| key + 1);
        let texts = function.text.trim_end().lines().skip(skipped).map(|line| line.trim_end().to_owned());
        Body::new(file, function.first_line + skipped as u32, texts)
    }

    /// One side of a step of our own passes, which has a line for each instruction.
    pub fn of_step(name: &str, function: &Function) -> Body {
        Body::new(name, 1, function.instructions().map(|found| found.display(function).to_string()))
    }

    /// The place in `lines` of a line of the file.
    pub fn index_of(&self, line: u32) -> Option<usize> {
        Some(line.checked_sub(self.start.line)? as usize).filter(|&index| index < self.lines.len())
    }

    pub fn fill_in(&mut self, executed: Vec<Site>) {
        for Site { line, value, visit, .. } in executed {
            if let Some(index) = self.index_of(line) {
                (self.lines[index].value, self.lines[index].visit) = (value, Some(visit));
            }
        }
    }
}
