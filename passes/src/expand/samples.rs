//! What the expander's obligations are drawn from: every spacing, lane size, lane and writeback form of each pseudo,
//! every condition of a conditional move, and every immediate.

use crate::sample::fill_in;
use crate::{Pass, Sample, Target};

const ARM: &str = "armv7a-linux-gnueabihf";
const THUMB: &str = "thumbv7a-linux-gnueabihf";
const OLD: &str = "armv5te-linux-gnueabi";

const CONDITIONS: &str = "0|1|2|3|4|5|6|7|8|9|10|11|12|13";
/// The numbers beside the symbolic one check that a rule's arithmetic is the same on both.
const WORDS: &str = "EVERY|0|65535|65536|2147483647|-2147483648|-1|305419896";
const THUMB_SHIFTS: &str = "t2MOVCClsl t2MOVCClsr t2MOVCCasr t2MOVCCror";

/// A triple, opcodes, a template and its choices, as [`fill_in`] takes them. Registers go without their `$`.
const SAMPLES: &[(&str, &str, &str, &[&str])] = &[
    (ARM, "VTBL3Pseudo VTBL4Pseudo", "#d0 = OP killed #$0, killed #d1, 14, #noreg", &["q8_q9|q1_q2"]),
    (ARM, "VTBX3Pseudo VTBX4Pseudo", "#d0 = OP #d0, #$0, #d1, 14, #noreg", &["q8_q9|q1_q2"]),
    (ARM, "VLDMQIA", "#q$0 = OP killed #r1, 14, #noreg :: (load (s128), align 4)", &["0|15"]),
    (ARM, "VSTMQIA", "OP killed #q$0, #r1, 14, #noreg :: (store (s128), align 4)", &["0|15"]),
    (ARM, "LOADDUAL", "#r2_r3 = OP killed #r$0, #noreg, $1 :: (volatile load (s64))", &["0|2", "0|248|264"]),
    (ARM, "STOREDUAL", "OP killed #r2_r3, #r0, $0 :: (volatile store (s64))", &["#noreg, 0|#noreg, 264|#r1, 0"]),
    (ARM, "VDUPfqf", "#q1 = OP killed #s$0, 14, #noreg", &["0|1|4|7|31"]),
    (ARM, "VDUPfdf", "#d2 = OP #s$0, 14, #noreg", &["0|1|4|5|30"]),
    (ARM, "VSETLNi8Q", "#q3 = OP killed #q3, #r0, $0, 14, #noreg", &["0|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15"]),
    (ARM, "VSETLNi16Q", "#q3 = OP #q3, killed #r0, $0, 14, #noreg", &["0|1|2|3|4|5|6|7"]),
    (ARM, "VBSPd", "#d$0 = OP #d1, #d2, #d3, 14, #noreg", &["0|1|2|3"]),
    (ARM, "VBSPq", "#q$0 = OP #q1, #q2, #q3, 14, #noreg", &["0|1|2|3"]),
    (ARM, "RRX", "#r0 = OP killed #r1, implicit killed #cpsr", &[]),
    (ARM, "LSRs1 ASRs1 MOVsrl_glue MOVsra_glue MOVsrl_flag MOVsra_flag", "#r0 = OP #r1, implicit-def #cpsr", &[]),
    (ARM, "MOVCCr", "#r0 = OP killed #r0, #r1, $0, killed #cpsr", &[CONDITIONS]),
    (THUMB, "t2MOVCCr", "#r0 = OP killed #r0, #r1, $0, #cpsr", &[CONDITIONS]),
    (ARM, "MOVCCi MVNCCi MOVCCi16 MOVCCi32imm", "#r0 = OP killed #r0, EVERY, $0, killed #cpsr", &[CONDITIONS]),
    (THUMB, "t2MOVCCi t2MVNCCi t2MOVCCi16 t2MOVCCi32imm", "#r0 = OP #r0, EVERY, $0, #cpsr", &[CONDITIONS]),
    (ARM, "MOVCCsi", "#r0 = OP #r0, #r1, 35, $0, #cpsr", &[CONDITIONS]),
    (ARM, "MOVCCsr", "#r0 = OP #r0, #r1, #r2, $0, $1, #cpsr", &["1|2|3|4", CONDITIONS]),
    (THUMB, THUMB_SHIFTS, "#r0 = OP #r0, #r1, 7, $0, #cpsr", &[CONDITIONS]),
    (ARM, "VMOVScc", "#s0 = OP #s0, #s3, $0, #cpsr", &[CONDITIONS]),
    (ARM, "VMOVDcc", "#d0 = OP #d0, #d17, $0, #cpsr", &[CONDITIONS]),
    (ARM, "MOVi32imm", "#r0 = OP $0", &[WORDS]),
    (THUMB, "t2MOVi32imm", "#r0 = OP $0", &[WORDS]),
    (ARM, "MOVCCi32imm", "#r0 = OP killed #r0, &table, 0, killed #cpsr", &[]),
    (THUMB, "t2MOVCCi32imm", "#r0 = OP killed #r0, &table, 0, killed #cpsr", &[]),
    (ARM, "MOVi32imm MOV_ga_pcrel MOV_ga_pcrel_ldr", "#r0 = OP &table$0", &["|+ 70000"]),
    (THUMB, "t2MOVi32imm t2MOV_ga_pcrel", "#r0 = OP &table$0", &["|+ 70000"]),
    (OLD, "MOVi32imm", "#r0 = OP $0", &["EVERY|257|65535|16711935|-2147483393|-268370161|-65535|-4100"]),
    (OLD, "MOVCCi32imm", "#r0 = OP killed #r0, EVERY, 11, killed #cpsr", &[]),
    (ARM, "TPsoft", "OP implicit-def #r0, implicit-def #r12, implicit-def #lr, implicit-def #cpsr, implicit #sp", &[]),
    (
        THUMB,
        "tTPsoft",
        "OP implicit-def #r0, implicit-def #r12, implicit-def #lr, implicit-def #cpsr, implicit #sp",
        &[],
    ),
    (ARM, "TCRETURNdi", "OP &callee, 0, csr_aapcs, implicit #sp, implicit #r0", &[]),
    (ARM, "TCRETURNri TCRETURNrinotr12", "OP #r2, 0, csr_aapcs, implicit #sp, implicit #r0", &[]),
    (THUMB, "TCRETURNdi", "OP &callee, 0, csr_aapcs, implicit #sp, implicit #r0", &[]),
    (THUMB, "TCRETURNri TCRETURNrinotr12", "OP #r2, 0, csr_aapcs, implicit #sp, implicit #r0", &[]),
];

/// An ending, and whether it has an operand for the increment and what may be there.
type Endings = &'static [(&'static str, &'static str)];

const FIXED_OR_REGISTER: Endings = &[("", ""), ("WB_fixed", ""), ("WB_register", "#r2, ")];
const UPDATING: Endings = &[("", ""), ("_UPD", "#noreg, "), ("_UPD", "#r2, ")];
const STEPPING: Endings = UPDATING.split_at(2).0;

/// What follows `VLD` or `VST`, with `*` for the size of a lane; how many Q registers the tuple has; whether a load
/// keeps part of it; and the endings.
const STRUCTURES: &[(&str, u32, bool, Endings)] = &[
    ("1d*T 1d*Q 2q*", 2, false, FIXED_OR_REGISTER),
    ("1q*LowT 1q*LowQ", 4, true, STEPPING.split_at(1).1),
    ("1q*HighT 1q*HighQ", 4, true, STEPPING),
    ("3d* 4d* 3DUPd* 4DUPd*", 2, false, UPDATING),
    ("3q* 4q*", 4, true, UPDATING.split_at(1).1),
    ("3q*odd 4q*odd 3DUPq*Odd 4DUPq*Odd", 4, true, UPDATING),
    ("3DUPq*Even 4DUPq*Even", 4, true, UPDATING.split_at(1).0),
    ("2DUPq*Even", 2, true, UPDATING.split_at(1).0),
    ("2DUPq*Odd", 2, true, FIXED_OR_REGISTER),
    ("1LNq* 2LNd*", 1, true, UPDATING),
    ("2LNq* 3LNd* 4LNd*", 2, true, UPDATING),
    ("3LNq* 4LNq*", 4, true, UPDATING),
];

fn structures() -> Vec<String> {
    let mut bodies = Vec::new();
    for &(stems, quads, keeps, endings) in STRUCTURES {
        for (stem, bits) in stems.split(' ').flat_map(|stem| [8, 16, 32, 64].map(|bits| (stem, bits))) {
            let is_real = (bits < 64 || stem.starts_with('1') && !stem.contains("LN"))
                && (bits > 8 || !stem[1..].starts_with("LNq") || stem.starts_with('1'));
            let count = if stem.contains("LNq") { 128 / bits } else { 64 / bits };
            let lanes: Vec<_> = if stem.contains("LN") {
                (0..count).map(|lane| format!("{lane}, ")).collect()
            } else {
                vec![String::new()]
            };
            for ((ending, increment), lane) in
                endings.iter().filter(|_| is_real).flat_map(|ending| lanes.iter().map(move |lane| (ending, lane)))
            {
                // The tuple moves on from one sample to the next, so that each place for it comes up.
                let first = bodies.len() as u32 / 2 % (17 - quads);
                let members: Vec<_> = (first..first + quads).map(|number| format!("q{number}")).collect();
                let tuple = format!("#{}", members.join("_"));
                let name = format!("{}Pseudo{ending} #r0, 0, {increment}", stem.replace('*', &bits.to_string()));
                let (loaded, stored) = if ending.is_empty() { ("", "") } else { (", #r0", "#r0 = ") };
                let kept = if keeps { format!("killed {tuple}, ") } else { String::new() };
                bodies.push(format!("{tuple}{loaded} = VLD{name}{kept}{lane}14, #noreg"));
                bodies.extend(
                    (!stem.contains("DUP")).then(|| format!("{stored}VST{name}killed {tuple}, {lane}14, #noreg")),
                );
            }
        }
    }
    bodies
}

/// A conditional move by each amount of each shift. ARM packs the kind below the amount, and spells 32 as 0.
fn shifts() -> impl Iterator<Item = (&'static str, String)> {
    let packed = (0..256).filter(|packed| matches!((packed % 8, packed / 8), (1..=3, _) | (4, 1..) | (5, 0)));
    let arm = packed.map(|packed| (ARM, format!("#r0 = MOVCCsi #r0, #r1, {packed}, 3, #cpsr")));
    arm.chain(THUMB_SHIFTS.split(' ').zip([0..32, 1..33, 1..33, 1..32]).flat_map(|(opcode, amounts)| {
        amounts.map(move |amount| (THUMB, format!("#r0 = {opcode} #r0, #r1, {amount}, 12, #cpsr")))
    }))
}

pub(crate) fn samples() -> Vec<Vec<Sample>> {
    let sample = |triple, body: String| {
        Some(Sample::new(&Target::new(triple, None, None)?, Pass::Expand, "", &body.replace('#', "$")))
    };
    let listed = SAMPLES.iter().map(|&(triple, opcodes, template, choices)| {
        fill_in(template, opcodes, choices).into_iter().filter_map(|body| sample(triple, body)).collect()
    });
    let shifts = shifts().filter_map(|(triple, body)| sample(triple, body)).collect();
    listed.chain([shifts, structures().into_iter().filter_map(|body| sample(ARM, body)).collect()]).collect()
}

#[test]
fn each_sample_is_expanded() {
    for sample in samples().concat() {
        let steps = sample.steps().1;
        assert!(steps.iter().any(|step| step.rule != super::LIVENESS), "no rule takes\n{}", sample.text);
    }
}
