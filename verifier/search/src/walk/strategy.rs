//! The ways in which a pair may be walked.

use mirtv_machine::{Program, Reach, Side};

use super::origins::same_shape;

/// The guesses that a walk makes. None of them can make a proof wrong; a bad one only makes it fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strategy {
    pub leader: Side,
    /// Follows each loop only so often, in place of cutting it.
    pub unroll: Option<u32>,
    pub ignore_output_flags: bool,
    /// Takes it that the input ends each block as the output does, and proves that later.
    pub speculates: bool,
    /// Guesses invariants from the code of loops. If the input leads, the two must have the same shape.
    pub foresees: bool,
    /// Makes the input's choices as the output made the same ones.
    pub takes_offers: bool,
    /// Makes the input's other choices by matching terms.
    pub makes_choices: bool,
    /// Takes a wave's `exec` for a register, in place of following one lane's way.
    pub follows_exec: bool,
}

impl Strategy {
    /// Every guess that could pay, with the leader that suits the pair best.
    pub fn eager(programs: &[Program; 2]) -> Strategy {
        let is_rewritten = programs.iter().any(|program| program.has_generic_opcodes || program.wave.is_some());
        let has_virtuals = |program: &Program| program.definitions.iter().any(Option::is_some);
        let [ours, theirs] = programs.each_ref().map(|it| (has_virtuals(it), it.has_left_ssa, it.function.stack.len()));
        let keeps_registers = ours == theirs;
        Strategy {
            leader: if is_rewritten { Side::After } else { Side::Before },
            unroll: None,
            ignore_output_flags: false,
            speculates: true,
            foresees: is_rewritten || keeps_registers && same_shape(programs) && programs[0].has_loops(),
            takes_offers: true,
            makes_choices: true,
            follows_exec: may_follow_exec(programs),
        }
    }

    /// Whether it gives up as soon as the two sides' terms differ.
    pub fn is_hasty(self) -> bool {
        self.leader == Side::Before && self.foresees
    }

    /// What is worth trying once this has failed. `is_stuck` says that it did not come to its end.
    pub fn others(self, programs: &[Program; 2], is_stuck: bool) -> impl Iterator<Item = Strategy> {
        let follows = Strategy { leader: Side::After, foresees: true, ..self };
        let careful =
            Strategy { speculates: false, takes_offers: false, foresees: programs[0].has_generic_opcodes, ..follows };
        let open_choices =
            Some(Strategy { makes_choices: false, ..careful }).filter(|_| !programs.iter().any(Program::has_loops));
        let leads = Some(Strategy { leader: Side::Before, foresees: false, ..self })
            .filter(|_| self.leader == Side::After && (is_stuck || !same_shape(programs)));
        let may_follow = programs[0].placement.layout.is_none() || programs[0].wave.is_some();
        let by_lane = Some(Strategy { follows_exec: false, ..self }).filter(|_| self.follows_exec);
        [Some(follows), by_lane, Some(careful), open_choices]
            .into_iter()
            .flatten()
            .filter(move |&other| may_follow && other != self)
            .chain(leads)
    }
}

/// Whether `exec` can be a register, and anything would come of that.
fn may_follow_exec(programs: &[Program; 2]) -> bool {
    let has_lanes_apart = |program: &Program| {
        let mut code = program.function.instructions();
        program.wave.as_ref().is_some_and(|wave| {
            code.any(|it| {
                wave.steers(program, it)
                    || wave.simt.reach(program, it) == Reach::All
                    || it.operands.iter().take(3).any(|operand| wave.is_exec(program, operand))
                        && it.opcode.starts_with("S_AND")
            })
        })
    };
    programs.iter().all(|program| program.wave.as_ref().is_some_and(|wave| wave.is_exact))
        && programs.iter().any(has_lanes_apart)
}
