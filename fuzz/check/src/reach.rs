//! Which rules, opcodes and types some cases have reached.

use std::collections::BTreeSet;
use std::fmt;

use mirtv_ir::{Scalar, Type};

use crate::Pipeline;

#[rustfmt::skip]
const TYPES: [&str; 25] = [
    "s1", "s8", "s16", "s32", "s64", "s128", "odd-below-32", "odd-below-64", "odd-above-64", "pointer",
    "v8s8", "v16s8", "v4s16", "v8s16", "v2s32", "v4s32", "v2s64",
    "truth-vector", "pointer-vector", "odd-lane-vector", "odd-length-vector", "short-vector", "long-vector",
    "wide-lane-vector", "scalable-vector",
];

/// One of [`TYPES`].
fn class_of(ty: Type) -> String {
    let (bits, lanes) = (ty.element().bits(), ty.lanes());
    let is_machine_width = bits.is_power_of_two() && (8..=128).contains(&bits);
    let class = match (ty, ty.element()) {
        (Type::Scalar(_), Scalar::Pointer { .. }) => "pointer",
        (Type::Scalar(_), _) if is_machine_width || bits == 1 => return ty.to_string(),
        (Type::Scalar(_), _) if bits < 32 => "odd-below-32",
        (Type::Scalar(_), _) if bits < 64 => "odd-below-64",
        (Type::Scalar(_), _) => "odd-above-64",
        (Type::Scalable { .. }, _) => "scalable-vector",
        (_, Scalar::Pointer { .. }) => "pointer-vector",
        _ if bits == 1 => "truth-vector",
        _ if !is_machine_width => "odd-lane-vector",
        _ if bits > 64 => "wide-lane-vector",
        _ if !lanes.is_power_of_two() || lanes == 1 => "odd-length-vector",
        _ if ty.bits() < 64 => "short-vector",
        _ if ty.bits() > 128 => "long-vector",
        _ => return format!("v{lanes}s{bits}"),
    };
    class.into()
}

/// Displays as a report.
#[derive(Default)]
pub struct Reach {
    cases: usize,
    rules: BTreeSet<String>,
    /// Those that generated functions have reached, without the help of samples.
    rules_of_functions: BTreeSet<String>,
    opcodes: BTreeSet<String>,
    types: BTreeSet<String>,
}

impl Reach {
    /// Runs the passes on the case, and proves nothing.
    pub fn add(&mut self, case: &Pipeline) {
        let (function, steps) = (&case.subject.function, case.run(None).steps);
        let rules = BTreeSet::from_iter(steps.iter().map(|step| step.rule));
        let rules = rules.iter().map(|&rule| String::from(rule));
        self.cases += 1;
        self.rules_of_functions.extend(rules.clone().filter(|_| case.sample.is_none()));
        self.rules.extend(rules);
        self.opcodes.extend(function.instructions().map(|found| found.opcode.to_string()));
        self.types.extend(function.vregs.iter().filter_map(|info| info.ty).map(class_of));
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (rules, modelled) = (BTreeSet::from_iter(mirtv_passes::rules()), mirtv_verifier::modelled_opcodes());
        // ARM has no generic opcodes of its own, so its list has just those that all targets share.
        let of_arm = modelled.iter().filter(|found| found.architecture == "arm").map(|found| found.name.as_str());
        let sections = [
            ("rules", rules.clone(), &self.rules),
            ("rules, without samples", rules, &self.rules_of_functions),
            ("generic opcodes", of_arm.clone().filter(|name| name.starts_with("G_")).collect(), &self.opcodes),
            ("ARM's NEON pseudos", of_arm.filter(|name| name.contains("Pseudo")).collect(), &self.opcodes),
            ("kinds of type", TYPES.into(), &self.types),
        ];
        writeln!(f, "{} cases", self.cases)?;
        for (title, all, reached) in sections {
            let (found, missed): (Vec<&str>, Vec<_>) = all.iter().partition(|&&name| reached.contains(name));
            let percent = 100.0 * found.len() as f64 / all.len() as f64;
            writeln!(f, "\n{title}: {} of {} ({percent:.1}%)", found.len(), all.len())?;
            writeln!(f, "  reached: {}\n  missed: {}", found.join(" "), missed.join(" "))?;
        }
        Ok(())
    }
}
