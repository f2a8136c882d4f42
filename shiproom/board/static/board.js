// Filters the findings and keeps a live page current. The server writes all the markup.
"use strict";

const POLL_MS = 2000;
const PATIENCE_MS = 20000;
const byId = (id, page = document) => page.getElementById(id);

// Filters. They live in the address, so a view can be bookmarked and survives the back button.

const form = byId("filters");
const fields = form ? ["q", "state", "late", "repo"].map((name) => form.elements[name]) : [];
const pageful = Number(byId("rows")?.dataset.pageful);
let most = history.state?.most ?? pageful;

function matcher() {
  const [query, state, late, repo] = fields.map((field) => field.value);
  const words = query.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = (row, word) =>
    /^f\d+$/.test(word)
      ? row.cells[0].textContent.toLowerCase() === word
      : row.textContent.toLowerCase().includes(word);
  return (row) =>
    (!state || row.dataset.state.split("|").includes(state)) &&
    (!late || row.dataset.late === late) &&
    (!repo || row.dataset.repo === repo) &&
    words.every((word) => holds(row, word));
}

function applyFilters(page = document) {
  if (!form) return;
  const matches = matcher();
  const rows = [...byId("rows", page).rows];
  let found = 0;
  for (const row of rows) {
    const hidden = !matches(row) || ++found > most;
    if (row.hidden !== hidden) row.hidden = hidden;
  }
  const among = found < rows.length ? ` that match (${rows.length} in all)` : "";
  byId("shown", page).textContent = found
    ? `Showing ${Math.min(found, most)} of ${found}${among}`
    : "No finding matches.";
  byId("more", page).hidden = found <= most;
}

function setFilters(search) {
  const wanted = new URLSearchParams(search);
  for (const field of fields) field.value = wanted.get(field.name) ?? "";
}

function show(count) {
  most = count;
  const address = new URL(location);
  address.search = new URLSearchParams(fields.filter((f) => f.value).map((f) => [f.name, f.value]));
  history.replaceState({ most }, "", address);
  applyFilters();
}

function onClick(event) {
  const link = event.target.closest("a[data-filter]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    setFilters(link.search);
    show(pageful);
    byId("findings").focus({ preventScroll: true });
    byId("findings").scrollIntoView();
  } else if (event.target.id === "clear") {
    setFilters("");
    show(pageful);
  } else if (event.target.id === "more") {
    const before = most;
    show(most + 4 * pageful);
    document.querySelectorAll("#rows tr:not([hidden]) a")[before].focus();
  }
}

function onKey(event) {
  if (event.key === "/" && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    fields[0].focus();
  }
}

if (form) {
  setFilters(location.search);
  applyFilters();
  form.addEventListener("input", () => show(pageful));
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", onClick);
  document.addEventListener("keydown", onKey);
}

// Live updates. The page is patched in place, so focus, scroll, selection and unfolded parts all stay.

function patch(node, next) {
  if (node.isEqualNode(next)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = next.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...next.getAttributeNames()])) {
    const value = next.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  patchChildren(node, next);
}

// Children pair up by id, or else in order among those of their kind.
function patchChildren(parent, next) {
  const kind = (node) => (node.id ? `#${node.id}` : node.nodeName);
  const spare = new Map();
  for (const child of [...parent.childNodes].reverse()) {
    if (!spare.has(kind(child))) spare.set(kind(child), []);
    spare.get(kind(child)).push(child);
  }
  const pairs = [...next.childNodes].map((wanted) => [spare.get(kind(wanted))?.pop(), wanted]);
  for (const unused of spare.values()) unused.forEach((child) => child.remove());
  let place = parent.firstChild;
  for (const [child, wanted] of pairs) {
    if (child) patch(child, wanted);
    if (child && child === place) place = place.nextSibling;
    else parent.insertBefore(child ?? wanted, place);
  }
}

// What the reader is looking at: the first row or section that begins inside the window.
function landmark() {
  const marks = document.querySelectorAll("main section[id], main tr[id]:not([hidden]), main li[id]");
  return scrollY ? [...marks].find((mark) => mark.getBoundingClientRect().top >= 0) : undefined;
}

function update(html) {
  const next = new DOMParser().parseFromString(html, "text/html");
  const [focused, mark] = [document.activeElement, landmark()];
  const [top, neighbour] = [mark?.getBoundingClientRect().top, mark?.nextElementSibling];
  const chosen = fields.map((field) => field.value);
  applyFilters(next);
  patch(byId("main"), byId("main", next));
  document.title = next.title;
  fields.forEach((field, at) => field.value !== chosen[at] && (field.value = chosen[at]));
  if (document.activeElement !== focused) focused.focus({ preventScroll: true });
  // A row that has itself moved away in the ranking is not followed.
  const stayed = mark?.isConnected && !mark.hidden && mark.nextElementSibling === neighbour;
  if (stayed) scrollBy(0, mark.getBoundingClientRect().top - top);
}

function report(trouble) {
  const text = trouble && `This page has stopped updating, and may be out of date. ${trouble}`;
  if (byId("stale").textContent === text) return;
  Object.assign(byId("stale"), { textContent: text, hidden: !trouble });
  byId("pulse").textContent = trouble ? "Not live" : "Live";
  byId("pulse").classList.toggle("lost", Boolean(trouble));
}

async function refresh(version) {
  const headers = { "If-None-Match": version };
  const reply = await fetch(location.pathname, { headers, signal: AbortSignal.timeout(PATIENCE_MS) });
  const text = await reply.text();
  if (reply.ok) update(text);
  report(reply.ok || reply.status === 304 ? "" : text);
  return reply.headers.get("ETag") ?? version;
}

async function follow() {
  for (let version = ""; ; ) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (document.hidden) continue;
    try {
      version = await refresh(version);
    } catch {
      report("Is `shiproom board` still running?");
    }
  }
}

if ("live" in document.body.dataset) follow();
