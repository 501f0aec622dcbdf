//! Showing that bounds on linear forms have no solution in the integers.
//!
//! Variables are eliminated one by one after Fourier and Motzkin, and every bound is rounded inwards to a value that
//! its form can take. Each step only draws consequences. Steps that lose no information are preferred.

use std::collections::BTreeMap;

use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, Signed, Zero};

use super::polynomial::Range;

/// A form with a greater span than this is not split into cases.
const WIDEST_SPLIT: u8 = 3;
/// Eliminating a variable from more rows than this makes more than it removes, by enough to try a split first.
const FEW_ROWS: usize = 4;

/// A coefficient for each variable, and the range that the sum lies in.
pub type Row = (Vec<BigInt>, Range);

/// How many more rows may be looked at.
pub struct Fuel(pub usize);

impl Fuel {
    /// Gives whether there was enough.
    pub fn burn(&mut self, amount: usize) -> bool {
        self.0 = self.0.saturating_sub(amount);
        self.0 > 0
    }
}

/// Whether the rows are shown to contradict each other.
pub fn is_infeasible(mut rows: Vec<Row>, fuel: &mut Fuel) -> bool {
    while fuel.burn(rows.len()) {
        let Some(tight) = tighten(rows).and_then(prune) else { return true };
        rows = tight;
        let Some(narrowest) = (0..rows.len()).min_by_key(|&index| (rows[index].1.span(), least(&rows[index]).1)) else {
            return false;
        };
        let span = rows[narrowest].1.span();
        if span.is_zero() {
            rows = use_equation(rows, narrowest);
            continue;
        }
        let costs = (0..rows[0].0.len()).filter_map(|variable| Some((cost(&rows, variable)?, variable)));
        let Some(((lossy, count), variable)) = costs.min() else { return false };
        if (lossy > 0 || count > FEW_ROWS) && span <= WIDEST_SPLIT.into() {
            return split(&rows, narrowest, fuel);
        } else if count * count / 2 > fuel.0 {
            return false;
        }
        rows = eliminate(rows, variable);
    }
    false
}

/// One row for each form, with coprime coefficients of which the first is positive. `None` on a contradiction.
fn tighten(rows: Vec<Row>) -> Option<BTreeMap<Vec<BigInt>, Range>> {
    let mut forms: BTreeMap<Vec<BigInt>, Range> = BTreeMap::new();
    for (mut form, mut range) in rows {
        let Some(first) = form.iter().find(|coefficient| !coefficient.is_zero()) else {
            if range.least.is_positive() || range.most.is_negative() {
                return None;
            }
            continue;
        };
        let (sign, divisor) = (first.signum(), common_divisor(&form));
        if sign.is_negative() || !divisor.is_one() {
            let (turned, factor) = (range.scaled(&sign), sign * &divisor);
            range = Range { least: Integer::div_ceil(&turned.least, &divisor), most: turned.most.div_floor(&divisor) };
            form.iter_mut().for_each(|coefficient| *coefficient /= &factor);
        }
        if let Some(known) = forms.remove(&form) {
            range = range.meet(known);
        }
        if range.least > range.most {
            return None;
        }
        forms.insert(form, range);
    }
    Some(forms)
}

fn common_divisor(form: &[BigInt]) -> BigInt {
    let smallest = form.iter().filter(|coefficient| !coefficient.is_zero()).min_by_key(|value| value.magnitude());
    form.iter().fold(smallest.map_or(BigInt::one(), BigInt::abs), |divisor, coefficient| {
        if divisor.is_one() || coefficient.is_multiple_of(&divisor) { divisor } else { divisor.gcd(coefficient) }
    })
}

fn variables(form: &[BigInt]) -> impl Iterator<Item = usize> {
    (0..form.len()).filter(|&variable| !form[variable].is_zero())
}

/// Narrows each row to what the bounds on single variables allow, and drops it if they say as much as it does.
fn prune(forms: BTreeMap<Vec<BigInt>, Range>) -> Option<Vec<Row>> {
    let (mut rows, others): (Vec<Row>, Vec<Row>) = forms.into_iter().partition(|row| variables(&row.0).count() == 1);
    let bounds: BTreeMap<usize, Range> = rows.iter().map(|row| (least(row).0, row.1.clone())).collect();
    for (form, range) in others {
        let implied = variables(&form)
            .try_fold(Range::only(0), |sum, variable| Some(sum.plus(&bounds.get(&variable)?.scaled(&form[variable]))));
        let range = implied.iter().cloned().fold(range, Range::meet);
        if range.least > range.most {
            return None;
        } else if implied.as_ref() != Some(&range) {
            rows.push((form, range));
        }
    }
    Some(rows)
}

/// The variable of a row whose coefficient is the smallest, and the size of that.
fn least((form, _): &Row) -> (usize, BigInt) {
    let variable = variables(form).min_by_key(|&variable| form[variable].magnitude()).expect("no row is empty");
    (variable, form[variable].abs())
}

/// Solves an equation for a variable. If no coefficient is ±1, takes one step of Euclid's algorithm on them instead,
/// by a change of variables that maps integer solutions one to one.
fn use_equation(mut rows: Vec<Row>, index: usize) -> Vec<Row> {
    let (variable, size) = least(&rows[index]);
    if size.is_one() {
        let equation = rows.swap_remove(index);
        let substitute = |row: Row| if row.0[variable].is_zero() { row } else { combine(&row, &equation, variable) };
        return rows.into_iter().map(substitute).collect();
    }
    let form = rows[index].0.clone();
    for other in variables(&form).filter(|&other| other != variable) {
        let times = &form[other] / &form[variable];
        for (row, _) in &mut rows {
            let change = &times * &row[variable];
            row[other] -= change;
        }
    }
    rows
}

/// The combination of two rows that lacks `variable`.
fn combine(first: &Row, second: &Row, variable: usize) -> Row {
    let (ours, theirs) = (&second.0[variable], -&first.0[variable]);
    let form = first.0.iter().zip(&second.0).map(|(a, b)| a * ours + b * &theirs).collect();
    (form, first.1.scaled(ours).plus(&second.1.scaled(&theirs)))
}

/// How many of a variable's rows could let through a fraction where no integer fits, and how many rows it has.
fn cost(rows: &[Row], variable: usize) -> Option<(usize, usize)> {
    let used = || rows.iter().filter(|row| !row.0[variable].is_zero());
    let steep = used().filter(|row| !row.0[variable].magnitude().is_one()).count();
    let gaps = used().filter(|row| row.1.span() + 1 < row.0[variable].abs()).count();
    Some((steep.saturating_sub(1) + gaps, used().count())).filter(|cost| cost.1 > 0)
}

fn eliminate(rows: Vec<Row>, variable: usize) -> Vec<Row> {
    let (mut kept, used): (Vec<Row>, Vec<Row>) = rows.into_iter().partition(|row| row.0[variable].is_zero());
    for (index, row) in used.iter().enumerate() {
        kept.extend(used[..index].iter().map(|other| combine(row, other, variable)));
    }
    kept
}

/// Tries each value of one row.
fn split(rows: &[Row], index: usize, fuel: &mut Fuel) -> bool {
    let range = &rows[index].1;
    let values = std::iter::successors(Some(range.least.clone()), |value| Some(value + 1));
    values.take_while(|value| *value <= range.most).all(|value| {
        let mut case = rows.to_vec();
        case[index].1 = Range::only(value);
        is_infeasible(case, fuel)
    })
}
