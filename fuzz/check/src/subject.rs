//! Functions for the passes to work on.

use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use arbitrary::Unstructured;
use mirtv_fuzz::{Allocated, Profile, Target};
use mirtv_ir::{File, Function, Module};
use mirtv_passes::Pass;
use mirtv_verifier::{Options, Verifier};
use rustc_hash::FxHashMap;

/// An ARM without MOVW and MOVT, whose constants are expanded in another way.
const OLD_ARM: &str = "armv5te-unknown-linux-gnueabi";
/// A pair that needs more work is left undecided. It is not a time, so that an input always has the same outcome.
const BUDGET: u32 = 100;

/// Zero when the bytes have run out.
pub fn below(bytes: &mut Unstructured, bound: usize) -> usize {
    bytes.choose_index(bound).unwrap_or(0)
}

/// Setting a verifier up takes longer than most cases do, so each target keeps one.
pub fn verifier_for(target: &mirtv_passes::Target) -> Arc<Verifier> {
    static VERIFIERS: LazyLock<Mutex<FxHashMap<mirtv_passes::Target, Arc<Verifier>>>> = LazyLock::new(Mutex::default);
    let new = || {
        let mut options = Options::default();
        (options.triple, options.budget) = (Some(target.triple.clone()), Some(BUDGET));
        (options.cpu, options.features) = (target.cpu.clone(), target.features.clone());
        Arc::new(Verifier::new(options))
    };
    VERIFIERS.lock().unwrap_or_else(PoisonError::into_inner).entry(target.clone()).or_insert_with(new).clone()
}

/// Up to three changes, as a number of bytes that does not depend on the function. What follows them then keeps its
/// meaning when they change.
pub struct Mutations<'b>(&'b [u8]);

impl<'b> Mutations<'b> {
    const BYTES: usize = 12;

    pub fn take(bytes: &mut Unstructured<'b>) -> Self {
        let count = below(bytes, 6).saturating_sub(2);
        let reserved = bytes.bytes(bytes.len().min(3 * Self::BYTES)).unwrap_or_default();
        Mutations(&reserved[..reserved.len().min(count * Self::BYTES)])
    }

    pub fn apply(&self, function: &mut Function) {
        self.0.chunks(Self::BYTES).for_each(|bytes| _ = mirtv_fuzz::mutate(function, &mut Unstructured::new(bytes)));
    }
}

pub struct Subject {
    pub target: mirtv_passes::Target,
    pub passes: Vec<Pass>,
    pub module: Module,
    pub function: Function,
    /// The file that it was read from, if it was.
    pub file: Option<String>,
}

impl Subject {
    pub fn generate(target: Target, bytes: &mut Unstructured) -> Subject {
        let form = below(bytes, 8);
        if form >= 5
            && let Some(function) = Allocated::generate(target, bytes)
        {
            let text = mirtv_fuzz::allocated_mir(&[function]).expect("one function has one target");
            let is_old = form == 7 && target == Target::Arm;
            return Subject::parse(&if is_old { text.replace(target.triple(), OLD_ARM) } else { text }, 0);
        }
        let (mutations, function) =
            (Mutations::take(bytes), mirtv_fuzz::Function::generate(&Profile::tiny(target), bytes));
        let mut subject = Subject::parse(&mirtv_fuzz::mir(&[function]).expect("a tiny function is MIR"), 0);
        mutations.apply(&mut subject.function);
        subject
    }

    /// A function of a valid file, with all the passes that can take it.
    pub fn parse(text: &str, index: usize) -> Subject {
        let parsed = File::parse(text).and_then(|file| Ok((file.functions[index].parse(&file.module)?, file.module)));
        let (function, module) = parsed.unwrap_or_else(|error| panic!("{error} in\n{text}"));
        let target = module.triple.as_ref().and_then(|triple| mirtv_passes::Target::new(triple, None, None));
        let target = target.expect("the file names a target that has passes");
        let suits = |pass: &Pass| pass.runs_on(&target) && (*pass == Pass::Expand) == function.vregs.is_empty();
        let passes = Pass::ALL.iter().copied().filter(suits).collect();
        Subject { target, passes, module, function, file: Some(text.into()) }
    }

    /// These functions as MIR, after the subject's module.
    pub fn print(&self, functions: &[Function]) -> String {
        let file = self.file.as_ref().and_then(|text| File::parse(text).ok());
        let alone = || functions.iter().map(|function| function.display(&self.module).to_string()).collect();
        file.map_or_else(alone, |file| mirtv_ir::print(&file, functions))
    }
}
