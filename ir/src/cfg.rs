//! The control-flow graph: edges, dominators and loops.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use petgraph::algo::{dominators, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use crate::limits::MAX_LOOP_DEPTH;
use crate::{BlockId, Function};

const ENTRY: BlockId = BlockId(0);

#[derive(Clone, Debug)]
pub struct Cfg {
    successors: Vec<Vec<BlockId>>,
    predecessors: Vec<Vec<BlockId>>,
    /// For a reachable block, the numbers that its subtree takes in a preorder walk of the dominator tree.
    dominated: Vec<Option<Range<u32>>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Region {
    Block(BlockId),
    Loop(Loop),
}

/// A strongly connected component of the graph, or of an outer loop's body.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The blocks at which the loop is entered, in layout order. An irreducible loop has several.
    pub headers: Vec<BlockId>,
    /// The schedule of all the loop's blocks, once the edges to its headers are removed.
    pub body: Vec<Region>,
}

impl Cfg {
    pub fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let mut cfg =
            Cfg { successors: vec![Vec::new(); count], predecessors: vec![Vec::new(); count], dominated: Vec::new() };
        let blocks: Vec<BlockId> = (0..count as u32).map(BlockId).collect();
        for &from in &blocks {
            for &to in &function.block(from).successors {
                let predecessors = &mut cfg.predecessors[to.0 as usize];
                if predecessors.last() != Some(&from) {
                    predecessors.push(from);
                    cfg.successors[from.0 as usize].push(to);
                }
            }
        }
        if count > 0 {
            cfg.dominated = dominator_intervals(&cfg.subgraph(&blocks, &[]));
        }
        cfg
    }

    /// In the order of the block's list, each once.
    pub fn successors(&self, block: BlockId) -> &[BlockId] {
        &self.successors[block.0 as usize]
    }

    /// In layout order, each once, whether reachable or not.
    pub fn predecessors(&self, block: BlockId) -> &[BlockId] {
        &self.predecessors[block.0 as usize]
    }

    pub fn is_reachable(&self, block: BlockId) -> bool {
        self.dominated[block.0 as usize].is_some()
    }

    /// Whether both are reachable and every path to `b` passes through `a`. A reachable block dominates itself.
    pub fn dominates(&self, a: BlockId, b: BlockId) -> bool {
        match (&self.dominated[a.0 as usize], &self.dominated[b.0 as usize]) {
            (Some(a), Some(b)) => a.contains(&b.start),
            _ => false,
        }
    }

    /// The reachable blocks as a forest of loops. Each level is in topological order, and of the regions that could
    /// come next, the one with the earliest block in the layout does.
    ///
    /// A loop at depth [`MAX_LOOP_DEPTH`] has all its blocks as headers, which leaves no loop inside it.
    pub fn schedule(&self) -> Vec<Region> {
        let blocks = (0..self.successors.len() as u32).map(BlockId);
        self.regions(&blocks.filter(|&block| self.is_reachable(block)).collect::<Vec<_>>(), &[], 1)
    }

    fn regions(&self, blocks: &[BlockId], headers: &[BlockId], depth: usize) -> Vec<Region> {
        let graph = self.subgraph(blocks, headers);
        let region = |component: Vec<NodeIndex>| match component[..] {
            [only] if !graph.contains_edge(only, only) => Region::Block(graph[only]),
            _ => Region::Loop(self.nest(&component.iter().map(|&node| graph[node]).collect::<Vec<_>>(), depth)),
        };
        ordered_components(&graph).into_iter().map(region).collect()
    }

    fn nest(&self, blocks: &[BlockId], depth: usize) -> Loop {
        let is_outside = |block: &BlockId| self.is_reachable(*block) && blocks.binary_search(block).is_err();
        let is_header = |&block: &BlockId| {
            depth == MAX_LOOP_DEPTH || block == ENTRY || self.predecessors(block).iter().any(is_outside)
        };
        let headers: Vec<BlockId> = blocks.iter().copied().filter(is_header).collect();
        Loop { body: self.regions(blocks, &headers, depth + 1), headers }
    }

    /// The graph of `blocks` without the edges to `cut`. Both are sorted, so nodes are numbered in layout order.
    fn subgraph(&self, blocks: &[BlockId], cut: &[BlockId]) -> DiGraph<BlockId, ()> {
        let mut graph = DiGraph::with_capacity(blocks.len(), 2 * blocks.len());
        blocks.iter().for_each(|&block| _ = graph.add_node(block));
        for (from, &block) in blocks.iter().enumerate() {
            let kept = self.successors(block).iter().filter(|to| cut.binary_search(to).is_err());
            for to in kept.filter_map(|to| blocks.binary_search(to).ok()) {
                graph.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
            }
        }
        graph
    }
}

fn dominator_intervals(graph: &DiGraph<BlockId, ()>) -> Vec<Option<Range<u32>>> {
    let dominators = dominators::simple_fast(graph, NodeIndex::new(0));
    let mut children = vec![Vec::new(); graph.node_count()];
    for node in graph.node_indices() {
        if let Some(parent) = dominators.immediate_dominator(node) {
            children[parent.index()].push(node.index());
        }
    }
    let mut intervals = vec![None; graph.node_count()];
    let mut path = vec![(0, 0)];
    let mut visited = 1;
    while let Some(&(node, number)) = path.last() {
        if let Some(child) = children[node].pop() {
            path.push((child, visited));
            visited += 1;
        } else {
            intervals[node] = Some(number..visited);
            path.pop();
        }
    }
    intervals
}

/// The strongly connected components, each sorted, in the topological order that prefers low node numbers.
fn ordered_components(graph: &DiGraph<BlockId, ()>) -> Vec<Vec<NodeIndex>> {
    let mut components = kosaraju_scc(graph);
    components.iter_mut().for_each(|component| component.sort_unstable());
    components.sort_unstable_by_key(|component| component[0]);
    let mut component_of = vec![0; graph.node_count()];
    for (index, component) in components.iter().enumerate() {
        component.iter().for_each(|node| component_of[node.index()] = index);
    }
    let later = |index: usize, nodes: &[NodeIndex]| -> Vec<usize> {
        let targets = nodes.iter().flat_map(|&node| graph.neighbors(node));
        targets.map(|node| component_of[node.index()]).filter(|&target| target != index).collect()
    };
    let edges: Vec<Vec<usize>> = components.iter().enumerate().map(|(index, nodes)| later(index, nodes)).collect();
    let mut waiting = vec![0u32; components.len()];
    edges.iter().flatten().for_each(|&target| waiting[target] += 1);
    let mut ready: BinaryHeap<_> = (0..components.len()).filter(|&index| waiting[index] == 0).map(Reverse).collect();
    let mut order = Vec::with_capacity(components.len());
    while let Some(Reverse(index)) = ready.pop() {
        order.push(std::mem::take(&mut components[index]));
        for &target in &edges[index] {
            waiting[target] -= 1;
            if waiting[target] == 0 {
                ready.push(Reverse(target));
            }
        }
    }
    order
}
