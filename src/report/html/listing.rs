//! The two bodies of a refutation, side by side, with the counterexample's values on their lines.

use std::collections::HashSet;
use std::ops::Range;

use maud::{Markup, html};

use super::Shown;
use crate::body::{Body, Line};
use crate::finding::{Counterexample, Site};

/// The lines that show above and below the marked one. The rest is folded.
const CONTEXT: usize = 14;

struct Listing<'e> {
    body: &'e Body,
    /// The index of the line where the sides part, and what to say there.
    marked: Option<usize>,
    mark: &'static str,
    /// The text of the other side's lines, if it is known.
    others: Option<HashSet<&'e str>>,
}

/// Each side shows `most_lines` at most, or a screen if that is more.
pub(super) fn side_by_side(example: &Counterexample, most_lines: usize) -> Markup {
    let side = |side: usize, title: &str, site: Option<&Site>, mark| {
        let alone = site.map(only_line);
        let body = example.bodies.as_ref().map(|bodies| &bodies[side]).or(alone.as_ref())?;
        let others = example.bodies.as_ref().map(|all| all[1 - side].lines.iter().map(|it| it.text.trim()).collect());
        let listing = Listing { body, marked: site.and_then(|site| body.index_of(site.location.line)), mark, others };
        Some(html! {
            div.side.(title.to_lowercase()) {
                h3 { (title) " " span.faint { (Shown(&body.start.file)) } }
                (listing.render(most_lines))
            }
        })
    };
    let mark = if example.difference.is_some() { "first difference" } else { "ill-formed" };
    let sides = [
        side(0, "Before", example.before.as_ref(), "the sides part here"),
        side(1, "After", example.after.as_ref(), mark),
    ];
    html! { div.sides { @for side in sides.into_iter().flatten() { (side) } } }
}

/// For results that were stored with no bodies.
fn only_line(site: &Site) -> Body {
    let line = Line { text: site.instruction.clone(), value: site.value.clone(), visit: Some(site.visit) };
    Body { start: site.location.clone(), lines: vec![line] }
}

impl Listing<'_> {
    fn render(&self, most_lines: usize) -> Markup {
        let (middle, end) = (self.marked.unwrap_or(0), self.body.lines.len());
        let around = |reach: usize| middle.saturating_sub(reach)..end.min(middle + reach + 1);
        let shown = around(CONTEXT);
        let kept = if end <= most_lines { 0..end } else { around(CONTEXT.max(most_lines / 2)) };
        html! {
            (left_out(kept.start))
            (self.folded(kept.start..shown.start, "Earlier"))
            (self.lines(shown.clone()))
            (self.folded(shown.end..kept.end, "Later"))
            (left_out(end - kept.end))
        }
    }

    fn folded(&self, range: Range<usize>, when: &str) -> Markup {
        html! {
            @if !range.is_empty() {
                details { summary { (when) " lines: " (range.len()) } (self.lines(range)) }
            }
        }
    }

    fn lines(&self, range: Range<usize>) -> Markup {
        html! { @for index in range { (self.line(index)) } }
    }

    fn line(&self, index: usize) -> Markup {
        let Line { text, value, visit } = &self.body.lines[index];
        let is_marked = self.marked == Some(index);
        let is_changed = self.others.as_ref().is_some_and(|others| !others.contains(text.trim()));
        html! {
            div.line.marked[is_marked].changed[is_changed && !text.is_empty()].idle[visit.is_none()] {
                i { (self.body.start.line as usize + index) }
                code { (Shown(text.strip_prefix("  ").unwrap_or(text))) }
                samp {
                    (Shown(value.as_deref().unwrap_or_default()))
                    @if let Some(visit @ 2..) = visit { small { "execution " (visit) } }
                    @if is_marked { mark { (self.mark) } }
                }
            }
        }
    }
}

fn left_out(count: usize) -> Markup {
    html! { @if count > 0 { p.faint { "Lines left out of this page: " (count) } } }
}
