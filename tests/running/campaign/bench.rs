//! The oracle: clang, llc, lld and QEMU. Nothing here knows what an instruction means.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use mirtv_fuzz::Target;

use super::passes::Site;
use crate::states;
use crate::workshop::{Complaint, Route, Workshop, readable};

/// How many callers `callers.c` has.
const CALLERS: usize = 16;

/// What became of a module that llc was asked to finish.
pub enum Run {
    Same,
    /// How its behaviour differs from that of the subject's ordinary build.
    Differs(String),
    /// llc or the linker would not take it.
    Rejected(Complaint),
}

/// A subject, compiled in the ordinary way.
struct Reference {
    module: String,
    object: Vec<u8>,
    states: Vec<u8>,
}

/// Builds and runs subjects for one target.
pub struct Bench {
    workshop: Workshop,
    target: Target,
    references: HashMap<PathBuf, Reference>,
}

impl Bench {
    pub fn new(target: Target) -> Bench {
        let route = [Route::AARCH64, Route::ARM, Route::THUMB2].into_iter().find(|route| route.target == target);
        let workshop = Workshop::new(route.expect("QEMU runs the target"));
        workshop.write("driver.c", include_str!("../driver.c"));
        workshop.write("callers.c", include_str!("callers.c"));
        workshop.write("subject.h", include_str!("subjects/subject.h"));
        workshop.clang(&format!("-O1 {} -c driver.c callers.c", states::sizes())).unwrap();
        Bench { workshop, target, references: HashMap::new() }
    }

    fn reference(&mut self, subject: &Path) -> &Reference {
        if !self.references.contains_key(subject) {
            let reference = self.build(subject).unwrap_or_else(|why| panic!("{}: {why}", subject.display()));
            self.references.insert(subject.into(), reference);
        }
        &self.references[subject]
    }

    fn build(&self, subject: &Path) -> Result<Reference, Complaint> {
        let source = format!("source.{}", subject.extension().unwrap_or_default().display());
        self.workshop.write(&source, fs::read(subject).map_err(|error| error.to_string())?);
        let level = if source.ends_with(".c") { "-O2" } else { "-O0" };
        let mode = if self.target == Target::Thumb2 { " -mthumb" } else { "" };
        // A fused operation rounds otherwise, so two right builds could differ.
        let flags = "-w -ffp-contract=off -fno-unroll-loops -fno-discard-value-names -fno-pic -S -emit-llvm";
        self.workshop.clang(&format!("{level}{mode} {flags} {source} -o module.ll"))?;
        self.workshop.llc(&[&["-filetype=obj"]], "module.ll", "subject.o")?;
        let (module, object) = (self.workshop.read("module.ll"), self.workshop.read_bytes("subject.o"));
        Ok(Reference { module, object, states: self.execute()? })
    }

    fn execute(&self) -> Result<Vec<u8>, Complaint> {
        self.workshop.run("driver.o callers.o subject.o", &states::inputs())
    }

    /// The subject's MIR before and after the pass.
    pub fn snapshots(&mut self, subject: &Path, site: Site) -> [String; 2] {
        let module = self.reference(subject).module.clone();
        self.workshop.write("module.ll", module);
        [["-stop-before", site.first], ["-stop-after", site.last]].map(|stop| {
            let stopped = self.workshop.llc(&[site.pipeline.flags, &stop], "module.ll", "snapshot.mir");
            stopped.unwrap_or_else(|why| panic!("{site} on {}: {why}", subject.display()));
            self.workshop.read("snapshot.mir")
        })
    }

    /// Lets llc finish `mir`, which stands for the pass's output, and runs it.
    pub fn run(&self, subject: &Path, site: Site, mir: &str) -> Run {
        let reference = &self.references[subject];
        self.workshop.write("edited.mir", self.for_llc(mir));
        let flags = ["-start-after", site.last, "-filetype=obj"];
        if let Err(complaint) = self.workshop.llc(&[site.pipeline.flags, &flags], "edited.mir", "subject.o") {
            return Run::Rejected(complaint);
        } else if self.workshop.read_bytes("subject.o") == reference.object {
            return Run::Same;
        }
        match self.execute() {
            Err(complaint) if complaint.starts_with("\"clang") => Run::Rejected(complaint),
            Err(complaint) => Run::Differs(format!("the program does not end well: {complaint}")),
            Ok(got) if got.len() != reference.states.len() => Run::Differs("the program ends early".into()),
            Ok(got) => {
                let differences = states::differences(&reference.states, &got, CALLERS);
                differences.into_iter().flatten().next().map_or(Run::Same, Run::Differs)
            }
        }
    }

    /// Mends what llc prints but will not read.
    fn for_llc(&self, mir: &str) -> String {
        let mut text: String =
            if self.target == Target::AArch64 { mir.into() } else { mir.lines().map(readable).collect() };
        // GlobalISel leaves this for `finalize-isel` to set.
        if mir.contains("ADJCALLSTACKDOWN") {
            let is_unset = |line: &str| line.split_whitespace().eq(["adjustsStack:", "false"]);
            let set = |line| if is_unset(line) { "  adjustsStack: true\n" } else { line };
            text = text.split_inclusive('\n').map(set).collect();
        }
        text
    }
}
