//! The physical registers at a point, and the virtual ones that are not in SSA form.
//!
//! A file is a stack of layers, and a value is worked out only when it is read. So a call or a join costs nothing for
//! the many registers that are dead across it, and a snapshot is one pointer.

use std::cell::RefCell;
use std::rc::Rc;

use mirtv_ir::VReg;
use mirtv_machine::{Side, Unit, UnitInfo, Value};
use mirtv_term::{Term, Terms};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Location {
    Unit(Unit),
    /// With its width.
    Virtual(VReg, u32),
}

/// The values that the world puts in registers, which both sides share.
pub struct Arrivals<'a> {
    pub terms: &'a Terms<'a>,
    pub units: &'a [UnitInfo],
    /// By the output's milestone that they come after, or `None` on entry.
    pub values: RefCell<FxHashMap<(Option<usize>, Unit), Term<'a>>>,
    pub wave: Option<super::wave::WaveTerms<'a>>,
}

impl<'a> Arrivals<'a> {
    pub fn on_entry(&self, unit: Unit) -> Term<'a> {
        self.value(None, unit, 0)
    }

    fn value(&self, last_event: Option<usize>, unit: Unit, epoch: u32) -> Term<'a> {
        let fresh = || self.terms.marked_var(self.units[unit].width, epoch, false);
        *self.values.borrow_mut().entry((last_event, unit)).or_insert_with(fresh)
    }
}

/// Where the bits that a layer loses come from.
pub enum Supply<'a> {
    /// The output's milestone with this number.
    Milestone(usize),
    /// Nowhere in particular.
    Chance(Side),
    /// The output's file at the same loop header. Each unit that is asked for is noted.
    Follow(Registers<'a>, Rc<RefCell<Vec<Unit>>>),
}

enum Base<'a> {
    Entry,
    Over(Registers<'a>),
    Loss {
        below: Registers<'a>,
        kept: Vec<u32>,
        supply: Supply<'a>,
        epoch: u32,
    },
    /// The first whose condition holds, or else the last.
    Join(Vec<(Term<'a>, Registers<'a>)>),
}

struct Layer<'a> {
    /// What was written in this layer, or has been read through it.
    values: RefCell<SmallVec<[(Location, Value<'a>); 4]>>,
    base: Base<'a>,
}

#[derive(Clone)]
pub struct Registers<'a>(Rc<Layer<'a>>);

impl<'a> Registers<'a> {
    fn on(base: Base<'a>) -> Self {
        Registers(Rc::new(Layer { values: RefCell::default(), base }))
    }

    pub fn at_entry() -> Self {
        Registers::on(Base::Entry)
    }

    pub fn join(arms: Vec<(Term<'a>, Registers<'a>)>) -> Self {
        if arms.iter().all(|arm| Rc::ptr_eq(&arm.1.0, &arms[0].1.0)) {
            arms[0].1.clone()
        } else {
            Registers::on(Base::Join(arms))
        }
    }

    /// Loses all but the low `kept[unit]` bits of each unit.
    pub fn lose(&mut self, kept: Vec<u32>, supply: Supply<'a>, epoch: u32) {
        *self = Registers::on(Base::Loss { below: self.clone(), kept, supply, epoch });
    }

    pub fn write(&mut self, location: Location, value: Value<'a>) {
        if Rc::strong_count(&self.0) > 1 {
            *self = Registers::on(Base::Over(self.clone()));
        }
        let mut values = self.0.values.borrow_mut();
        values.retain(|held| held.0 != location);
        values.push((location, value));
    }

    pub fn read(&self, location: Location, arrivals: &Arrivals<'a>) -> Value<'a> {
        if let Some(held) = self.0.values.borrow().iter().find(|held| held.0 == location) {
            return held.1;
        }
        let value = mirtv_term::stack::deeper(|| match (&self.0.base, location) {
            (Base::Entry, Location::Unit(unit)) => arrivals.value(None, unit, 0).into(),
            (Base::Entry, Location::Virtual(_, width)) => arrivals.terms.var(width).into(),
            (Base::Loss { below, kept, supply, epoch }, Location::Unit(unit))
                if kept[unit] < arrivals.units[unit].width =>
            {
                let lost = match supply {
                    Supply::Milestone(number) => arrivals.value(Some(*number), unit, *epoch).into(),
                    Supply::Chance(side) => {
                        arrivals.terms.marked_var(arrivals.units[unit].width, *epoch, *side == Side::Before).into()
                    }
                    Supply::Follow(leader, asked) => {
                        asked.borrow_mut().push(unit);
                        leader.read(location, arrivals)
                    }
                };
                if kept[unit] == 0 {
                    lost
                } else {
                    lost.insert(0, below.read(location, arrivals).extract(0, kept[unit]))
                }
            }
            (Base::Over(below) | Base::Loss { below, .. }, _) => below.read(location, arrivals),
            (Base::Join(arms), _) => super::select_among(
                arms.iter().map(|(condition, arm)| (*condition, arm.read(location, arrivals))),
                Value::select,
            ),
        });
        self.0.values.borrow_mut().push((location, value));
        value
    }
}
