//! Which floating-point and vector units a function may use, from its architecture, its processor and its features.

use mirtv_machine::Program;

/// Each is `None` if nothing that mirtv knows of says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Units {
    /// `s0` to `s31`, which MVE has even with no arithmetic on floats.
    pub registers: Option<bool>,
    pub vfp: Option<bool>,
    pub neon: Option<bool>,
}

/// The processors outside the application profile that have VFP, and those that have no unit.
const WITH_VFP: &str = "cortex-m4 cortex-m7 cortex-m33 cortex-m35p cortex-m52 cortex-m55 cortex-m85 cortex-r4f cortex-r5 \
    cortex-r7 cortex-r8 arm1136jf-s arm1156t2f-s arm1176jzf-s mpcore";
const WITH_NONE: &str = "cortex-m0 cortex-m0plus cortex-m1 cortex-m3 cortex-m23 cortex-r4 sc000 sc300 arm7tdmi arm926ej-s \
    arm1136j-s arm1156t2-s arm1176jz-s strongarm xscale";

/// NEON is optional in ARMv7, and builds of llc differ in whether they assume it, even for these.
const OF_VERSION_7: &str = "cortex-a5 cortex-a7 cortex-a8 cortex-a9 cortex-a12 cortex-a15 cortex-a17 krait swift";

/// The features that bring NEON with them.
const ABOVE_NEON: [&str; 7] = ["neon", "aes", "sha2", "crypto", "dotprod", "bf16", "i8mm"];
/// Those that NEON cannot do without, besides the least VFP and its registers.
const BELOW_NEON: [&str; 8] = ["vfp2", "vfp3", "vfp3sp", "vfp3d16", "vfp3d16sp", "fp64", "d32", "fpregs64"];

/// What follows the `v` of the triple's first part.
pub(super) fn version<'a>(program: &Program<'a>) -> &'a str {
    mirtv_ir::triple::architecture(program.triple).split_once('v').map_or("", |found| found.1)
}

impl Units {
    fn new(vfp: Option<bool>, neon: Option<bool>) -> Units {
        Units { registers: vfp, vfp, neon }
    }

    pub fn of(program: &Program) -> Units {
        if crate::passing::is_soft(program) {
            return Units::new(Some(false), Some(false));
        }
        Units::of_processor(version(program), &program.cpu).with(&program.features)
    }

    fn of_processor(version: &str, cpu: &str) -> Units {
        let is_among = |list: &str| list.split_whitespace().any(|name| name == cpu);
        let is_generic = ["", "generic"].contains(&cpu);
        let is_application = version.starts_with(['7', '8', '9']) && !version.contains(['m', 'r']);
        if is_among(OF_VERSION_7) {
            Units::new(Some(true), None)
        } else if cpu.starts_with("cortex-a") || cpu.starts_with("cortex-x") || cpu == "cyclone" {
            Units::new(Some(true), Some(true))
        } else if is_application && (is_generic || is_among(WITH_VFP)) {
            Units::new(Some(true), (is_generic && !version.starts_with('7')).then_some(true))
        } else if is_application || version == "8r" {
            Units::new(None, None)
        } else if is_among(WITH_VFP) {
            Units::new(Some(true), Some(false))
        } else if is_generic || is_among(WITH_NONE) {
            Units::new(Some(false), Some(false))
        } else {
            Units::new(None, None)
        }
    }

    /// To turn a feature on turns on all that it needs. To turn it off turns off all that needs it.
    fn with(mut self, features: &str) -> Units {
        for (sign, name) in features.split(',').filter_map(|feature| feature.split_at_checked(1)) {
            if sign == "+"
                && let Some(version) = name.strip_prefix("armv")
            {
                // An architecture brings units of its own.
                let own = Units::of_processor(&version.replace('-', ""), "");
                let join = |ours: Option<bool>, its| if its == Some(false) || ours == Some(true) { ours } else { its };
                let vfp = join(self.vfp, own.vfp);
                self = Units { registers: join(self.registers, own.registers), vfp, neon: join(self.neon, own.neon) };
            } else if sign == "+" {
                let has_neon = ABOVE_NEON.contains(&name);
                let has_vfp = has_neon
                    || ["vfp", "fp-armv8", "fullfp16", "fp16fml", "mve.fp"].iter().any(|it| name.starts_with(it));
                let has_registers = has_vfp || ["mve", "fp64"].contains(&name) || name.starts_with("fpregs");
                self.set([has_registers, has_vfp, has_neon], true);
            } else {
                let (loses_registers, loses_vfp) = (name == "fpregs", ["fpregs", "vfp2sp"].contains(&name));
                self.set(
                    [loses_registers, loses_vfp, loses_vfp || name == "neon" || BELOW_NEON.contains(&name)],
                    false,
                );
            }
        }
        self
    }

    fn set(&mut self, which: [bool; 3], is_on: bool) {
        for (unit, is_meant) in [&mut self.registers, &mut self.vfp, &mut self.neon].into_iter().zip(which) {
            *unit = if is_meant { Some(is_on) } else { *unit };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_feature_brings_what_it_needs_and_takes_away_what_needs_it() {
        let (yes, no) = (Some(true), Some(false));
        for (version, cpu, features, expected) in [
            ("7", "", "", [yes, yes, None]),
            ("", "cortex-a8", "", [yes, yes, None]),
            ("8", "cortex-a9", "", [yes, yes, None]),
            ("8", "cortex-r5", "", [yes, yes, None]),
            ("7", "", "+v7,+vfp3d16,-neon", [yes, yes, no]),
            ("7", "", "+neon,-vfp2sp", [yes, no, no]),
            ("8.1m.main", "", "+mve,-vfp2,-vfp2sp", [yes, no, no]),
            ("7em", "", "", [no, no, no]),
            ("6", "", "+armv8-a", [yes, yes, yes]),
            ("7em", "cortex-m4", "", [yes, yes, no]),
            ("7em", "cortex-m4", "-fpregs", [no, no, no]),
            ("6", "unheard-of", "", [None, None, None]),
            ("6", "unheard-of", "+crypto", [yes, yes, yes]),
        ] {
            let Units { registers, vfp, neon } = Units::of_processor(version, cpu).with(features);
            assert_eq!([registers, vfp, neon], expected, "{version} {cpu} {features}");
        }
    }
}
