//! The conditions under which a point in a function is reached.
//!
//! A path is a list of conditions that shares its beginning with others. Where paths join, the join keeps their common
//! beginning and one condition for all the rest, so that what is selected there depends only on nearby branches.

use mirtv_term::{Term, Terms};
use rustc_hash::FxHashMap;

/// How many conditions of two paths are compared, once they have parted.
const LATEST: usize = 8;

/// Equal lists of conditions are the same path, on whichever side they were made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Path(u32);

impl Path {
    pub const ALWAYS: Path = Path(0);
}

struct Link<'a> {
    parent: Path,
    /// An ancestor, chosen so that any ancestor is a logarithmic number of links and skips away.
    skip: Path,
    depth: u32,
    last: Term<'a>,
    guard: Term<'a>,
}

pub struct Paths<'a> {
    links: Vec<Link<'a>>,
    known: FxHashMap<(Path, Term<'a>), Path>,
}

impl<'a> Paths<'a> {
    pub fn new(terms: &'a Terms<'a>) -> Self {
        let always = terms.truth(true);
        let root = Link { parent: Path::ALWAYS, skip: Path::ALWAYS, depth: 0, last: always, guard: always };
        Paths { links: vec![root], known: FxHashMap::default() }
    }

    fn link(&self, path: Path) -> &Link<'a> {
        &self.links[path.0 as usize]
    }

    pub fn guard(&self, path: Path) -> Term<'a> {
        self.link(path).guard
    }

    /// Rewrites the conditions that hold a choice, once choices have been made.
    pub(crate) fn resolve(&mut self, mut resolve: impl FnMut(Term<'a>) -> Term<'a>) {
        for link in &mut self.links {
            (link.last, link.guard) = (resolve(link.last), resolve(link.guard));
        }
    }

    pub fn extend(&mut self, parent: Path, last: Term<'a>) -> Path {
        if last.is_ones() {
            return parent;
        } else if let Some(&known) = self.known.get(&(parent, last)) {
            return known;
        }
        let (above, path) = (self.link(parent), Path(self.links.len() as u32));
        let (first, second) = (self.link(above.skip), self.link(self.link(above.skip).skip));
        let skip = if above.depth - first.depth == first.depth - second.depth { first.skip } else { parent };
        self.links.push(Link { parent, skip, depth: above.depth + 1, last, guard: above.guard & last });
        self.known.insert((parent, last), path);
        path
    }

    /// The conditions from the latest back, as far as `ancestor`.
    pub fn conditions(&self, path: Path, ancestor: Path) -> impl Iterator<Item = Term<'a>> {
        let paths = std::iter::successors(Some(path), |&path| Some(self.link(path).parent));
        paths.take_while(move |&path| path != ancestor).map(|path| self.link(path).last)
    }

    fn ancestor_at(&self, mut path: Path, depth: u32) -> Path {
        while self.link(path).depth > depth {
            let link = self.link(path);
            path = if self.link(link.skip).depth >= depth { link.skip } else { link.parent };
        }
        path
    }

    pub fn begins_with(&self, path: Path, beginning: Path) -> bool {
        self.ancestor_at(path, self.link(beginning).depth) == beginning
    }

    /// Whether `path` plainly has each condition of `other`, as when one side has branched and the other has a predicate.
    pub fn implies(&self, path: Path, other: Path) -> bool {
        let common = self.common(path, other);
        let has = |wanted| self.conditions(path, common).take(LATEST).any(|held| held == wanted);
        self.link(other).depth - self.link(common).depth <= LATEST as u32 && self.conditions(other, common).all(has)
    }

    pub fn common(&self, a: Path, b: Path) -> Path {
        let depth = self.link(a).depth.min(self.link(b).depth);
        let (mut a, mut b) = (self.ancestor_at(a, depth), self.ancestor_at(b, depth));
        while a != b {
            let (first, second) = (self.link(a), self.link(b));
            (a, b) = if first.skip == second.skip { (first.parent, second.parent) } else { (first.skip, second.skip) };
        }
        a
    }

    /// What `path` adds to `ancestor`, as one condition.
    pub fn beyond(&self, path: Path, ancestor: Path) -> Term<'a> {
        let conditions: Vec<_> = self.conditions(path, ancestor).collect();
        self.guard(ancestor).terms().all(conditions.into_iter().rev())
    }

    /// The path on which one of `paths` is taken, and for each the condition that tells it from the others.
    pub fn join(&mut self, paths: &[Path]) -> (Path, Vec<Term<'a>>) {
        let common = paths.iter().fold(paths[0], |common, &path| self.common(common, path));
        let mut known = FxHashMap::from_iter([(common, self.guard(common).terms().truth(true))]);
        let conditions = paths.iter().map(|&path| self.beyond_known(path, &mut known)).collect();
        (self.extend(common, self.cover(paths, common)), conditions)
    }

    /// As [`Paths::beyond`], given what some paths add to the ancestor. The cases of a switch share most of theirs.
    fn beyond_known(&self, mut path: Path, known: &mut FxHashMap<Path, Term<'a>>) -> Term<'a> {
        let mut new = Vec::new();
        while !known.contains_key(&path) {
            new.push(path);
            path = self.link(path).parent;
        }
        new.into_iter()
            .rev()
            .fold(known[&path], |so_far, path| *known.entry(path).or_insert(so_far & self.link(path).last))
    }

    /// The disjunction of `paths` beyond `common`, factored along the tree so that opposite branches cancel.
    fn cover(&self, paths: &[Path], common: Path) -> Term<'a> {
        let terms = self.guard(common).terms();
        let mut open: std::collections::BTreeMap<(u32, u32), Term<'a>> =
            paths.iter().map(|&path| ((self.link(path).depth, path.0), terms.truth(true))).collect();
        while let Some(((_, index), below)) = open.pop_last() {
            if Path(index) == common {
                return below;
            }
            let link = self.link(Path(index));
            let here = link.last & below;
            open.entry((link.depth - 1, link.parent.0)).and_modify(|other| *other = *other | here).or_insert(here);
        }
        unreachable!("every path leads back to the common one")
    }
}
