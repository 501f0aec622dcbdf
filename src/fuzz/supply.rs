//! The functions of a campaign, and the passes that they go through.

use anyhow::{Context, Result, anyhow, bail};
use arbitrary::Unstructured;
use fastrand::Rng;
use mirtv_fuzz::{Allocated, Function, Language, Profile, Target};
use mirtv_ir::{FunctionText, Module};

use super::batch::Batch;
use crate::source::Text;

/// Every pass leaves this alone.
pub(crate) const EMPTY: &str = "name: empty\nfailedISel: true\nbody: |\n  bb.0:\n";

const MOST_MUTATIONS: u32 = 4;

/// From this version, llc works out the declarations of intrinsics that generated IR leaves out.
const READS_OUR_IR: u32 = 20;

/// GlobalISel, and then what optimises selected code while it is still in SSA form.
pub(crate) fn usual_passes(target: Target) -> &'static str {
    match target {
        Target::AArch64 => {
            "aarch64-prelegalizer-combiner loadstore-opt legalizer aarch64-postlegalizer-combiner \
             aarch64-postlegalizer-lowering regbankselect instruction-select aarch64-post-select-optimize \
             peephole-opt aarch64-mi-peephole-opt"
        }
        Target::Arm | Target::Thumb2 => "legalizer regbankselect instruction-select peephole-opt",
        _ => {
            "amdgpu-prelegalizer-combiner legalizer amdgpu-postlegalizer-combiner \
             amdgpu-global-isel-divergence-lowering regbankselect amdgpu-regbank-combiner instruction-select \
             si-fold-operands"
        }
    }
}

pub(crate) fn target(triple: &str, cpu: Option<&str>) -> Result<Target> {
    let implied = mirtv_ir::triple::processor(triple);
    let cpu = cpu.or(implied.as_deref());
    Ok(match mirtv_ir::triple::architecture(triple) {
        "aarch64" | "arm64" | "arm64e" | "arm64ec" => Target::AArch64,
        "amdgcn" if cpu.is_some_and(|cpu| cpu.starts_with("gfx1")) => Target::AmdgpuWave32,
        "amdgcn" => Target::AmdgpuWave64,
        name if name.starts_with("thumb") && !name.contains("eb") => Target::Thumb2,
        name if name.starts_with("arm") && !name.contains("eb") && name != "arm64_32" => Target::Arm,
        _ => bail!("there is no generator for {triple}: --mtriple may begin with aarch64, arm, thumb or amdgcn"),
    })
}

pub(crate) enum Source {
    Generic,
    /// ARM's pseudo instructions, after register allocation.
    Allocated,
    /// Edited copies of these functions.
    Mutants(Batch, Box<Module>, Vec<mirtv_ir::Function>),
}

impl Source {
    pub fn mutants(text: &Text, triple: Option<&str>) -> Result<Source> {
        let source = crate::source::Source::with_target(text, triple)?.0;
        let parse = |function: &FunctionText| {
            function.parse(source.module()).map_err(|error| anyhow!("{}:{error}", source.name))
        };
        let functions = source.functions().iter().map(parse).collect::<Result<_>>()?;
        Ok(Source::Mutants(Batch::of_mir(text.contents())?, Box::new(source.module().clone()), functions))
    }
}

fn mutant(functions: &[mirtv_ir::Function], rng: &mut Rng) -> mirtv_ir::Function {
    let (mut function, mut bytes) = (functions[rng.usize(..functions.len())].clone(), [0; 1024]);
    for _ in 0..rng.u32(1..=MOST_MUTATIONS) {
        rng.fill(&mut bytes);
        mirtv_fuzz::mutate(&mut function, &mut Unstructured::new(&bytes));
    }
    function
}

pub(crate) struct Supply {
    pub source: Source,
    pub target: Target,
    pub cpu: Option<String>,
    pub seed: u64,
    /// How many functions a batch has.
    pub size: u64,
    pub llc_version: u32,
}

impl Supply {
    /// A function that llc must be able to read, if there is any sense in starting.
    pub fn sample(&self) -> Result<Batch> {
        match &self.source {
            Source::Mutants(batch, ..) => Ok(batch.clone()),
            _ => Batch::of_mir(EMPTY),
        }
    }

    /// The same number always gives the same functions.
    pub fn batch(&self, number: u64) -> Result<Batch> {
        let hash = blake3::hash(&[self.seed, number].map(u64::to_le_bytes).concat());
        let mut rng = Rng::with_seed(u64::from_le_bytes(*hash.as_bytes().first_chunk().unwrap_or(&[0; 8])));
        let takes_ir = matches!(self.source, Source::Generic) && self.llc_version >= READS_OUR_IR;
        let language = if takes_ir && rng.bool() { Language::LlvmIr } else { Language::Mir };
        let text = match &self.source {
            Source::Generic => {
                let functions =
                    (0..self.size).map(|_| Function::from_seed(&self.profile(language, &mut rng), rng.u64(..)));
                let print = if language == Language::Mir { mirtv_fuzz::mir } else { mirtv_fuzz::llvm_ir };
                print(&functions.collect::<Vec<_>>())
            }
            Source::Allocated => {
                let functions = (0..self.size).filter_map(|_| Allocated::from_seed(self.target, rng.u64(..)));
                mirtv_fuzz::allocated_mir(&functions.collect::<Vec<_>>())
            }
            Source::Mutants(batch, module, functions) => {
                let mutants: Vec<_> = (0..self.size).map(|_| mutant(functions, &mut rng)).collect();
                return Ok(batch.variants(&mutants, module, true));
            }
        };
        let mut text = text.context("the generator has nothing for this target and these passes")?;
        if let Some(cpu) = &self.cpu {
            text = text.replacen(&format!("\"{}\"", self.target.cpu()), &format!("\"{}\"", cpu.replace('"', "")), 1);
        }
        if language == Language::Mir { Batch::of_mir(&text) } else { Ok(Batch::of_llvm_ir(&text)) }
    }

    /// Each function goes without some features, so that those it has meet more often.
    fn profile(&self, language: Language, rng: &mut Rng) -> Profile {
        let mut one_in = |times: u32| rng.u32(..times) == 0;
        let mut profile = Profile::tiny(self.target);
        (profile.language, profile.dense, profile.statements) = (language, !one_in(4), if one_in(3) { 6 } else { 3 });
        (profile.odd_types, profile.vectors, profile.floats) = (one_in(3), one_in(2), one_in(3));
        (profile.memory, profile.calls, profile.depth) = (one_in(4), one_in(8), one_in(4).into());
        if matches!(self.target, Target::Arm | Target::Thumb2) && !one_in(8) {
            // ARM's legalizer gives up on nearly all of these.
            (profile.odd_types, profile.vectors) = (false, false);
        }
        profile
    }
}
