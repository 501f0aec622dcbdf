//! A search that now and then believes what is false, with which tests corrupt the witness.

use std::cell::{Cell, RefCell};

use fastrand::Rng;

pub struct Sabotage {
    rng: RefCell<Rng>,
    lies: Cell<u32>,
}

impl Sabotage {
    pub fn new(seed: u64) -> Sabotage {
        Sabotage { rng: Rng::with_seed(seed).into(), lies: Cell::new(0) }
    }

    /// How many lies have been told.
    pub fn lies(&self) -> u32 {
        self.lies.get()
    }

    pub(super) fn strikes(sabotage: Option<&Sabotage>) -> bool {
        let lies = sabotage.is_some_and(|it| it.rng.borrow_mut().bool());
        sabotage.inspect(|it| it.lies.set(it.lies() + u32::from(lies)));
        lies
    }
}
