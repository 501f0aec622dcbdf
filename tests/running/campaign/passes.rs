//! The passes whose output is edited. To add one, add its name.

use std::fmt;

use mirtv_fuzz::Target;

/// A way to run llc, and some of the passes that it then runs.
pub struct Pipeline {
    name: &'static str,
    pub target: Target,
    pub flags: &'static [&'static str],
    /// Lists of names as `-stop-after` takes them. `first..last` is a span that llc cannot resume in the middle of.
    passes: &'static [&'static str],
}

const GLOBAL_ISEL: &str = "aarch64-prelegalizer-combiner localizer legalizer aarch64-postlegalizer-combiner \
    aarch64-postlegalizer-lowering regbankselect instruction-select aarch64-post-select-optimize";

const COMMON: &str = "early-tailduplication dead-mi-elimination early-machinelicm machine-cse machine-sink \
    peephole-opt livevars..phi-node-elimination livevars..twoaddressinstruction register-coalescer machine-scheduler \
    greedy..virtregrewriter machine-cp postra-machine-sink prologepilog branch-folder postrapseudos block-placement";

const AARCH64: &str =
    "aarch64-ccmp early-ifcvt aarch64-mi-peephole-opt aarch64-expand-pseudo aarch64-ldst-opt postmisched";

const ARM: &str = "arm-prera-ldst-opt arm-ldst-opt arm-pseudo if-converter post-RA-sched";

const PIPELINES: &[Pipeline] = &[
    Pipeline { name: "aarch64", target: Target::AArch64, flags: &["-global-isel"], passes: &[GLOBAL_ISEL] },
    Pipeline { name: "aarch64", target: Target::AArch64, flags: &[], passes: &[COMMON, AARCH64] },
    Pipeline { name: "arm", target: Target::Arm, flags: &[], passes: &[COMMON, ARM] },
    Pipeline { name: "thumb", target: Target::Thumb2, flags: &[], passes: &[COMMON, ARM, "thumb2-reduce-size"] },
];

/// One pass of one pipeline.
#[derive(Clone, Copy)]
pub struct Site {
    pub pipeline: &'static Pipeline,
    pub first: &'static str,
    pub last: &'static str,
}

impl Site {
    pub fn all() -> Vec<Site> {
        let mut sites = Vec::new();
        for pipeline in PIPELINES {
            for span in pipeline.passes.iter().flat_map(|list| list.split_whitespace()) {
                let (first, last) = span.split_once("..").unwrap_or((span, span));
                sites.push(Site { pipeline, first, last });
            }
        }
        sites
    }
}

impl fmt::Display for Site {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.pipeline.name, self.last)
    }
}
