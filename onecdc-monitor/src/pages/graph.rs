//! What each handler reads, drawn from left to right.

use std::collections::BTreeSet;

use maud::{Markup, html};
use onecdc_core::Pattern;
use onecdc_sink_postgres::HandlerStatus;

use super::widgets::Tone;
use crate::HandlerState;
use crate::language::say;

const LETTER: usize = 8;
const ROW: usize = 46;
const BOX_HEIGHT: usize = 32;
const GAP: usize = 90;
const MARGIN: usize = 16;

struct Vertex<'a> {
    name: &'a str,
    tone: Tone,
    layer: usize,
    x: usize,
    y: usize,
    width: usize,
}

pub(super) fn graph(handlers: &[HandlerStatus]) -> Markup {
    let (mut vertices, edges) = connect(handlers);
    // As many rounds as the longest chain can have, so that even a cycle ends.
    for _ in 0..handlers.len() {
        for &(from, to) in &edges {
            vertices[to].layer =
                vertices[to].layer.max(vertices[from].layer + 1).min(handlers.len());
        }
    }
    let (width, height) = place(&mut vertices);
    html! {
        svg.graph width=(width) height=(height) role="img" aria-label=(say("What each mart and output reads", "Что читает каждая витрина и выгрузка")) {
            @for (from, to) in edges { path d=(curve(&vertices[from], &vertices[to])) {} }
            @for Vertex { name, tone, x, y, width, .. } in &vertices {
                g.(tone.class()) {
                    rect x=(x) y=(y) width=(width) height=(BOX_HEIGHT) rx="7" {}
                    text x=(x + 12) y=(y + 21) { (name) }
                }
            }
        }
    }
}

/// A mart's handler has the name of its table, which is how one that reads it finds it.
fn connect(handlers: &[HandlerStatus]) -> (Vec<Vertex<'_>>, BTreeSet<(usize, usize)>) {
    let vertex = |name, tone| Vertex { name, tone, layer: 0, x: 0, y: 0, width: 0 };
    let mut vertices: Vec<_> = handlers
        .iter()
        .map(|h| vertex(h.name.as_str(), Tone::of_handler(HandlerState::of(h))))
        .collect();
    let mut edges = BTreeSet::new();
    for (reader, handler) in handlers.iter().enumerate() {
        for table in handler.tables.iter().chain(&handler.inputs).chain(&handler.waits_for) {
            let pattern = table.parse().unwrap_or_else(|_| Pattern::exact(table));
            let is_read = |at: &usize| *at != reader && pattern.matches(&handlers[*at].name);
            let mut read: Vec<_> = (0..handlers.len()).filter(is_read).collect();
            if read.is_empty() {
                read.push(vertices.iter().position(|v| v.name == table).unwrap_or(vertices.len()));
                vertices.extend((read[0] == vertices.len()).then(|| vertex(table, Tone::Quiet)));
            }
            edges.extend(read.into_iter().map(|from| (from, reader)));
        }
    }
    (vertices, edges)
}

/// Each layer is a column, centred. Gives the size of the whole.
fn place(vertices: &mut [Vertex]) -> (usize, usize) {
    let layers: BTreeSet<_> = vertices.iter().map(|vertex| vertex.layer).collect();
    let size = |layer: &usize| vertices.iter().filter(|vertex| vertex.layer == *layer).count();
    let (tallest, mut x) = (layers.iter().map(size).max().unwrap_or(0), MARGIN);
    for layer in layers {
        let column: Vec<_> = vertices.iter_mut().filter(|vertex| vertex.layer == layer).collect();
        let letters = column.iter().map(|vertex| vertex.name.chars().count()).max().unwrap_or(0);
        let (top, width) = (MARGIN + (tallest - column.len()) * ROW / 2, letters * LETTER + 24);
        for (row, vertex) in column.into_iter().enumerate() {
            (vertex.x, vertex.y, vertex.width) = (x, top + row * ROW, width);
        }
        x += width + GAP;
    }
    ((x + MARGIN).saturating_sub(GAP), tallest * ROW + 2 * MARGIN + BOX_HEIGHT - ROW)
}

fn curve(from: &Vertex, to: &Vertex) -> String {
    let (left, right) = (from.x + from.width, to.x);
    let (start, end, middle) =
        (from.y + BOX_HEIGHT / 2, to.y + BOX_HEIGHT / 2, left.midpoint(right));
    format!("M{left},{start} C{middle},{start} {middle},{end} {right},{end}")
}
