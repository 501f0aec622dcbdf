//! Dominators and loops.

use mirtv_ir::limits::MAX_LOOP_DEPTH;
use mirtv_ir::{Block, BlockId, Cfg, Function, Region};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn cfg(successors: &[impl AsRef<[u32]>]) -> Cfg {
    let mut function = Function::default();
    for targets in successors {
        let block = Block { successors: targets.as_ref().iter().copied().map(BlockId).collect(), ..Block::default() };
        function.blocks.push(block);
    }
    Cfg::new(&function)
}

/// A loop is shown as `(headers: body)`.
fn shown(regions: &[Region]) -> String {
    let region = |region: &Region| match region {
        Region::Block(block) => block.0.to_string(),
        Region::Loop(it) => {
            let headers: Vec<_> = it.headers.iter().copied().map(Region::Block).collect();
            format!("({}: {})", shown(&headers), shown(&it.body))
        }
    };
    regions.iter().map(region).collect::<Vec<_>>().join(" ")
}

#[test]
fn schedules() {
    let cases: [(&[&[u32]], &str); 7] = [
        (&[], ""),
        (&[&[3, 2], &[], &[1], &[1]], "0 2 3 1"),
        (&[&[0, 1], &[]], "(0: 0) 1"),
        (&[&[1], &[2], &[2, 3], &[1, 4], &[]], "0 (1: 1 (2: 2) 3) 4"),
        (&[&[2, 1], &[2], &[1, 3], &[]], "0 (1 2: 1 2) 3"),
        (&[&[2], &[2], &[1, 3], &[]], "0 (2: 2 1) 3"),
        (&[&[1], &[2], &[1], &[2]], "0 (1: 1 2)"),
    ];
    for (successors, expected) in cases {
        assert_eq!(shown(&cfg(successors).schedule()), expected);
    }
}

#[test]
fn a_long_function_needs_no_deep_stack() {
    let last = 100_000;
    let cfg = cfg(&(0..=last).map(|block| [(block + 1) % (last + 1)]).collect::<Vec<_>>());
    assert!(cfg.dominates(BlockId(1), BlockId(last)));
    assert!(matches!(&cfg.schedule()[..], [Region::Loop(it)] if it.body.len() == last as usize + 1));
}

#[test]
fn loops_nest_no_deeper_than_the_limit() {
    let successors: Vec<_> = (0..1000u32).map(|block| [block.saturating_sub(1), (block + 1).min(999)]).collect();
    assert_eq!(shown(&cfg(&successors).schedule()).matches('(').count(), MAX_LOOP_DEPTH);
}

/// The blocks that the entry reaches without passing through `removed`.
fn reached(successors: &[Vec<u32>], removed: Option<u32>) -> Vec<u32> {
    let (mut reached, mut pending) = (Vec::new(), vec![0]);
    while let Some(block) = pending.pop() {
        if Some(block) != removed && !reached.contains(&block) {
            reached.push(block);
            pending.extend(&successors[block as usize]);
        }
    }
    reached
}

/// Each block in order, with the headers of the loops around it.
fn flatten(regions: &[Region], headers: &[BlockId]) -> Vec<(BlockId, Vec<BlockId>)> {
    let region = |region: &Region| match region {
        Region::Block(block) => vec![(*block, headers.to_vec())],
        Region::Loop(it) => flatten(&it.body, &[headers, &it.headers].concat()),
    };
    regions.iter().flat_map(region).collect()
}

fn graphs() -> impl Strategy<Value = Vec<Vec<u32>>> {
    prop::collection::vec(prop::collection::vec(0..8u32, 0..4), 8)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn a_dominator_lies_on_every_path(successors in graphs()) {
        let (cfg, reachable) = (cfg(&successors), reached(&successors, None));
        for (a, b) in (0..8).flat_map(|a| (0..8).map(move |b| (a, b))) {
            let expected = reachable.contains(&b) && !reached(&successors, Some(a)).contains(&b);
            prop_assert_eq!(cfg.dominates(BlockId(a), BlockId(b)), expected);
        }
    }

    #[test]
    fn an_edge_goes_forward_or_to_a_header_around_it(successors in graphs()) {
        let graph = cfg(&successors);
        let order = flatten(&graph.schedule(), &[]);
        prop_assert_eq!(order.len(), reached(&successors, None).len());
        for (index, (block, headers)) in order.iter().enumerate() {
            for to in graph.successors(*block) {
                prop_assert!(headers.contains(to) || order[index + 1..].iter().any(|later| later.0 == *to));
            }
        }
        let reversed: Vec<Vec<u32>> = successors.iter().map(|list| list.iter().rev().copied().collect()).collect();
        prop_assert_eq!(cfg(&reversed).schedule(), graph.schedule());
    }
}
