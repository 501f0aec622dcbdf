//! Which accesses the metadata of type-based alias analysis and of alias scopes keeps apart.

use super::metadata::{Item, Nodes, number};
use crate::limits::MAX_NESTING;
use crate::{MemOperand, Module};

/// A `!tbaa` tag: an offset into a type.
#[derive(Clone, Copy)]
struct Place {
    ty: u32,
    offset: u64,
}

impl Nodes {
    fn place(&self, tag: u32) -> Option<Place> {
        match *self.items(tag) {
            [Item::Node(ty), Item::Node(_), Item::Number(offset), ..] => Some(Place { ty, offset }),
            _ => None,
        }
    }

    /// The place, then the member that holds it and so on down to a scalar, and then what that scalar is a kind of.
    /// `None` unless it ends at a root.
    fn descent(&self, mut place: Place) -> Option<Vec<Place>> {
        let mut places = Vec::new();
        while places.len() < MAX_NESTING {
            places.push(place);
            let [Item::Text, members @ ..] = self.items(place.ty) else { return None };
            let members = members.chunks(2).map(|member| match *member {
                [Item::Node(ty), Item::Number(offset)] => Some(Place { ty, offset }),
                _ => None,
            });
            let members: Vec<_> = members.collect::<Option<_>>()?;
            let Some(member) = members.iter().rfind(|member| member.offset <= place.offset) else {
                return members.is_empty().then_some(places);
            };
            place = Place { ty: member.ty, offset: place.offset - member.offset };
        }
        None
    }

    /// Two accesses may overlap only if one passes through the other's type, at the other's offset.
    fn have_distinct_types(&self, tags: [u32; 2]) -> Option<bool> {
        let [first, second] = tags.map(|tag| self.descent(self.place(tag)?));
        let (first, second) = (first?, second?);
        let meets = |outer: &[Place], inner: Place| {
            outer.iter().any(|place| place.ty == inner.ty && (place.offset == inner.offset || self.is_scalar(inner.ty)))
        };
        Some(first.last()?.ty == second.last()?.ty && !meets(&first, second[0]) && !meets(&second, first[0]))
    }

    fn is_scalar(&self, ty: u32) -> bool {
        self.items(ty).len() <= 3
    }

    /// Each scope of a list, with its domain.
    fn scopes(&self, list: u32) -> Option<Vec<(u32, u32)>> {
        let scope = |item: &Item| match *item {
            Item::Node(scope) if let [_, Item::Node(domain), ..] = *self.items(scope) => Some((scope, domain)),
            _ => None,
        };
        self.items(list).iter().map(scope).collect()
    }

    /// Whether, in some domain, an access avoids all the scopes that another is in.
    fn avoids(&self, avoided: u32, within: u32) -> Option<bool> {
        let (avoided, within) = (self.scopes(avoided)?, self.scopes(within)?);
        let is_avoided = |domain| within.iter().filter(|scope| scope.1 == domain).all(|scope| avoided.contains(scope));
        Some(within.iter().any(|scope| is_avoided(scope.1)))
    }
}

fn node(access: &MemOperand, kind: &str) -> Option<u32> {
    number(&access.spelling.0.metadata.iter().find(|it| it.0 == kind)?.1)
}

impl Module {
    /// Whether the type tags of two accesses promise that they touch no byte in common.
    pub fn have_distinct_types(&self, first: &MemOperand, second: &MemOperand) -> bool {
        let tags = node(first, "tbaa").zip(node(second, "tbaa"));
        tags.and_then(|tags| self.nodes.have_distinct_types(tags.into())) == Some(true)
    }

    /// Whether their scopes do.
    pub fn have_distinct_scopes(&self, first: &MemOperand, second: &MemOperand) -> bool {
        let avoids = |ours, theirs| self.nodes.avoids(node(ours, "noalias")?, node(theirs, "alias.scope")?);
        [avoids(first, second), avoids(second, first)].contains(&Some(true))
    }
}
