// Keeps the page current, and presses its buttons without leaving it.
"use strict";

const PAUSE_MS = 2000;
const main = document.querySelector("main");
const byId = (id) => document.getElementById(id);
// An answer to a question is costly, and a form may be half filled.
const isStill = main.querySelector("[data-still]") !== null;
const clock = new Intl.DateTimeFormat(document.documentElement.lang, { timeStyle: "medium", hourCycle: "h23" });
// What the last button answered. It stands in the flow of the page, so it covers nothing.
let said;
let saidUnder;
let isPressing = false;
let isSending = false;
let pointer;
let refreshes = 0;

// Does to a page from the server what only the browser can.
function prepare(page) {
  // On a phone a table has no head, and each cell shows its own title.
  for (const cell of page.querySelectorAll("tr:not(.cause) > td")) {
    cell.dataset.title = cell.closest("table").rows[0].cells[cell.cellIndex].textContent;
  }
  for (const time of page.querySelectorAll("time[data-at]")) time.textContent = clock.format(new Date(time.dataset.at));
  search(page);
}

function search(page) {
  const plain = (text) => text.toLowerCase().replaceAll("ё", "е");
  const words = plain(byId("search")?.value ?? "").split(/\s+/);
  const rows = [...page.querySelectorAll("#objects tbody tr")];
  let isMatch = true;
  for (const row of rows) {
    if (row.dataset.names) isMatch = words.every((word) => plain(row.dataset.names).includes(word));
    row.hidden = !isMatch;
  }
  page.querySelector("#unmatched")?.toggleAttribute("hidden", !rows.length || rows.some((row) => !row.hidden));
}

// Names each child by its id, or else by its kind and its place after the last id.
function keyed(parent) {
  const children = new Map();
  let lastId = "";
  let counts = {};
  for (const child of parent.childNodes) {
    if (child === said) continue;
    if (child.id) {
      children.set(`#${child.id}`, child);
      // Sections come and go, but the rows under a row are its own.
      if (child.nodeName === "TR") [lastId, counts] = [child.id, {}];
    } else {
      counts[child.nodeName] = (counts[child.nodeName] ?? 0) + 1;
      children.set(`${lastId} ${child.nodeName} ${counts[child.nodeName]}`, child);
    }
  }
  return children;
}

// Changes only what differs, so that focus, scrolling, typed text and open details stay.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [have, want] = [keyed(old), keyed(fresh)];
  for (const [key, child] of have) if (!want.has(key)) child.remove();
  let place = old.firstChild;
  for (const [key, child] of want) {
    if (place && place === said) place = place.nextSibling;
    const kept = have.get(key);
    if (kept) patch(kept, child);
    if (kept && kept === place) place = place.nextSibling;
    else old.insertBefore(kept ?? child, place);
  }
}

function update(fresh) {
  const focused = document.activeElement;
  const [home, kind] = [focused.closest("main [id]")?.id, focused.nodeName];
  prepare(fresh);
  patch(main, fresh);
  if (saidUnder?.isConnected && saidUnder.nextSibling !== said) saidUnder.after(said);
  if (said && !said.isConnected) say(said.textContent, said.matches(".good"), null);
  // A tile that has moved to another section is a new element.
  if (home && document.activeElement !== focused) {
    const twin = byId(home)?.nodeName === kind ? byId(home) : byId(home)?.querySelector(kind);
    (focused.isConnected ? focused : twin)?.focus({ preventScroll: true });
  }
  readOut();
}

async function refresh() {
  const turn = ++refreshes;
  const reply = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(15000) });
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  const fresh = page.querySelector("main");
  if (!fresh) throw new Error("something other than the monitor answered");
  if (turn !== refreshes) return;
  document.title = page.title;
  patch(byId("trouble"), page.getElementById("trouble"));
  // Not under somebody's hand.
  if (!isStill && !isPressing && !isSelecting()) update(fresh);
}

async function keepRefreshing() {
  const isOffline = await refresh().then(() => false, () => true);
  byId("offline").hidden = !isOffline;
  document.body.classList.toggle("offline", isOffline);
  if (isOffline) document.title = document.querySelector("title").dataset.offline;
  setTimeout(keepRefreshing, PAUSE_MS);
}

function isSelecting() {
  return !isStill && !getSelection().isCollapsed && document.activeElement.nodeName !== "INPUT";
}

// Shows the step of a plot that is under the pointer.
function readOut() {
  const step = pointer && document.elementFromPoint(pointer.x, pointer.y)?.closest("rect[data-at]");
  for (const readout of main.querySelectorAll(".readout")) {
    const isHere = step && readout.closest("figure").contains(step);
    readout.textContent = isHere ? `${clock.format(new Date(step.dataset.at))} · ${step.dataset.value}` : "";
  }
}

// Under the row of the form or, if that has gone, at the top.
function say(text, isGood, form) {
  said?.remove();
  const tone = isGood ? "good" : "bad";
  const row = form?.isConnected && form.closest("tr");
  said = Object.assign(document.createElement(row ? "tr" : "div"), { id: "said", className: `cause ${tone}` });
  const holder = row ? Object.assign(said.insertCell(), { colSpan: 20 }) : said;
  holder.append(Object.assign(document.createElement("output"), { textContent: text, className: tone }));
  saidUnder = row || (form?.isConnected ? form.closest(".heading") : main.querySelector("h1"));
  if (saidUnder) saidUnder.after(said);
  else main.prepend(said);
  if (form) said.scrollIntoView({ block: "nearest" });
}

addEventListener("pointerdown", () => (isPressing = true));
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (isPressing = false));
for (const move of ["pointerdown", "pointermove"]) {
  addEventListener(move, (event) => {
    pointer = { x: event.clientX, y: event.clientY };
    readOut();
  });
}
addEventListener("input", () => search(main));
document.addEventListener("selectionchange", () => (byId("paused").hidden = !isSelecting()));

// The second click of a double click, which may even land on another row's button by now.
addEventListener("click", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());

addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (isSending || (form.dataset.confirm && !confirm(form.dataset.confirm))) return;
  // A disabled button would lose the focus.
  document.body.classList.toggle("sending", (isSending = true));
  let answer;
  try {
    const body = new URLSearchParams(new FormData(form));
    const reply = await fetch(location.origin + form.getAttribute("action"), { method: "POST", body });
    answer = [await reply.text(), reply.ok && reply.headers.get("onecdc-outcome") !== "failed"];
  } catch {
    answer = [byId("offline").textContent, false];
  }
  await refresh().catch(() => {});
  say(...answer, form);
  document.body.classList.toggle("sending", (isSending = false));
});

prepare(main);
setTimeout(keepRefreshing, PAUSE_MS);
