//! Computing a vector lane by lane, with poison kept to the lanes that it reaches.

use std::ops::Index;

use mirtv_machine::{Lane, Step, Value};
use mirtv_term::Term;
use smallvec::SmallVec;

use super::Shape;

/// What one lane of the result is computed from. An input that has more lanes than the result gives each of them an
/// equal run; indexing gives the first of that run.
pub struct Inputs<'a> {
    pub runs: SmallVec<[SmallVec<[Term<'a>; 4]>; 3]>,
    /// The number of the result's lane.
    pub lane: usize,
    /// Its size.
    pub bits: u32,
    /// Whether the opcode is the signed one of a pair.
    pub signed: bool,
}

impl<'a> Index<usize> for Inputs<'a> {
    type Output = Term<'a>;

    fn index(&self, input: usize) -> &Term<'a> {
        &self.runs[input][0]
    }
}

impl<'a> Inputs<'a> {
    /// An input at the size of the result.
    pub fn extended(&self, input: usize) -> Term<'a> {
        self[input].extend(self.bits, self.signed)
    }

    /// The value of an input that is an immediate.
    pub fn immediate(&self, input: usize) -> u32 {
        self[input].to_u64().expect("the opcode has an immediate here") as u32
    }
}

pub type Compute = for<'s, 'a> fn(&mut Step<'s, 'a>, &Inputs<'a>) -> Term<'a>;

/// A vector of `shape`. Each input has a whole multiple of its number of lanes.
pub fn each_lane<'s, 'a>(
    cx: &mut Step<'s, 'a>,
    inputs: &[Vec<Lane<'a>>],
    shape: Shape,
    signed: bool,
    compute: impl Fn(&mut Step<'s, 'a>, &Inputs<'a>) -> Term<'a>,
) -> Value<'a> {
    let lanes = (0..shape.lanes as usize).map(|at| {
        let runs = inputs.iter().filter_map(|lanes| lanes.chunks(lanes.len() / shape.lanes as usize).nth(at));
        let run_on = |cx: &mut Step<'s, 'a>, runs| compute(cx, &Inputs { runs, lane: at, bits: shape.bits, signed });
        let mut poison: SmallVec<[_; 8]> = runs.clone().flatten().map(|lane| lane.poison).collect();
        if runs.clone().any(|run| run.iter().any(|lane| lane.poison != run[0].poison)) {
            // A trial on variables shows which lanes of each run are read.
            let stand_in = |run: &[Lane<'a>], lane: &Lane<'a>| {
                if run.len() > 1 { lane.bits.terms().var(lane.bits.width()) } else { lane.bits }
            };
            let trial: SmallVec<[SmallVec<[_; 4]>; 3]> =
                runs.clone().map(|run| run.iter().map(|lane| stand_in(run, lane)).collect()).collect();
            let mut unread: Vec<_> = trial.iter().filter(|run| run.len() > 1).flatten().copied().collect();
            mirtv_term::walk([run_on(cx, trial.clone())], |term| {
                unread.retain(|&lane| lane != term);
                !unread.is_empty()
            });
            let mut lanes = trial.iter().flatten();
            poison.retain(|_| lanes.next().is_some_and(|lane| !unread.contains(lane)));
        }
        let bits = run_on(cx, runs.map(|run| run.iter().map(|lane| lane.bits).collect()).collect());
        Lane { bits, poison: cx.terms.any(poison) }.into()
    });
    Value::concat(&lanes.collect::<Vec<_>>())
}
