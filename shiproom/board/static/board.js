// Copies words, unfolds the page for a printer, and keeps a live page current.
"use strict";

const POLL_MS = 2000;
const PATIENCE_MS = 20000;
const COPIED_MS = 2000;

// Over plain HTTP a browser has no `navigator.clipboard`. If nothing works, the words stay selected.
async function copy(button) {
  const code = button.previousElementSibling;
  let done = true;
  try {
    await navigator.clipboard.writeText(code.textContent);
  } catch {
    getSelection().selectAllChildren(code);
    done = document.execCommand("copy");
    button.focus();
  }
  button.textContent = done ? "Copied" : "Selected";
  byId("announced").textContent = `${button.textContent}: ${code.textContent}`;
  setTimeout(() => (button.textContent = "Copy"), COPIED_MS);
}

document.addEventListener("click", (event) => event.target.matches("button.copy") && copy(event.target));

addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
  byId("printed")?.replaceChildren(`Printed ${new Date().toISOString().slice(0, 16).replace("T", " ")} UTC`);
});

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
  showFindings(next);
  patch(byId("main"), byId("main", next));
  document.title = next.title;
  showControls();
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
  report(reply.ok || reply.status === 304 ? "" : reply.status === 404 ? "The board no longer has it." : text);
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
