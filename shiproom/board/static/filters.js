// Filters, groups and pages the findings. The address alone says what is shown: a control changes the address,
// and the list follows it. So Back, Forward, a reload and a bookmark all agree.
"use strict";

const byId = (id, page = document) => page.getElementById(id);
const form = byId("filters");
const readName = form && algorithmReader(JSON.parse(form.dataset.spellings));
const STANDINGS = form?.dataset.standings.split("|");
const PAGEFUL = Number(byId("rows")?.dataset.pageful);
const ROWS_A_GROUP = 3;
const MENUS = { state: "state", late: "lateness", repo: "repository", campaign: "campaign", group: "grouping" };
const SYNONYMS = { riskaccepted: "carries a risk", signedrisk: "carries a risk", duenow: "in time" };

const squash = (text) => text.toLowerCase().replace(/[\s_-]+/g, "");
const optionsOf = (name, page) => [...byId(`filter-${name}`, page).querySelectorAll("option[id]")];

// What the address asks for, in the menus' own words, and a sentence for each part that means nothing here.
function readAddress(page) {
  const address = new URLSearchParams(location.search);
  const view = { q: address.getAll("q").join(" "), complaints: [] };
  for (const [name, noun] of Object.entries(MENUS)) {
    const options = optionsOf(name, page);
    const given = address.getAll(name).flatMap((text) => text.split(",")).map((text) => text.trim());
    view[name] = given.filter(Boolean).map((text) => {
      const spellings = (option) => [option.value, option.text, `${name} ${option.value}`].map(squash);
      const found =
        options.find((option) => option.value === text) ??
        options.find((option) => spellings(option).includes(squash(text)) || option.value === SYNONYMS[squash(text)]);
      const known = options.map((option) => option.text).join(", ");
      const choices = known && name !== "repo" ? ` Choose from: ${known}.` : "";
      if (!found) view.complaints.push(`There is no ${noun} “${text}”.${choices}`);
      return found?.value ?? text;
    });
  }
  for (const name of new Set(address.keys())) {
    if (name === "q" || Object.hasOwn(MENUS, name)) continue;
    view.complaints.push(`There is no filter “${name}”, so it is ignored. Choose from: q, ${Object.keys(MENUS).join(", ")}.`);
  }
  return view;
}

function matching(rows, view, page) {
  const repos = new Set(optionsOf("repo", page).map((option) => option.value.toLowerCase()));
  const search = searchFor(view.q, readName, repos);
  const holds = (row, name) => !view[name].length || row.dataset[name].split("|").some((v) => view[name].includes(v));
  // An ordinary change is in no count of findings, so it is listed only when it is asked for.
  const withChanges = search.namesIds || view.state.some((state) => state === "change" || state === "dropped");
  return rows.filter(
    (row) =>
      (withChanges || !isIn(row, "change")) &&
      ["late", "repo"].every((name) => holds(row, name)) &&
      (view.campaign.length ? view.campaign.some((number) => isInCampaign(row, number, view.state)) : holds(row, "state")) &&
      search.matches(row),
  );
}

const isIn = (row, state) => row.dataset.state.split("|").includes(state);

// A campaign's words mean what they do on its bar, where a declined finding is not counted as stuck.
function isInCampaign(row, number, states) {
  const standing = row.dataset.standings.split("|").find((each) => each.startsWith(`${number} `));
  const holds = (state) => (STANDINGS.includes(state) ? standing === `${number} ${state}` : isIn(row, state));
  return standing && (!states.length || states.some(holds));
}

// The group with the most urgent finding comes first, and findings in no campaign come last.
function groupsOf(rows, by) {
  const groups = new Map();
  for (const row of rows) {
    const key = by ? row.dataset[by] : "";
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return [...groups].sort(([a], [b]) => !a - !b);
}

function groupHeading(page, by, key, rows, isCutShort) {
  const row = Object.assign(page.createElement("tr"), { id: `group-${by}-${key}`, className: "group-heading" });
  const cell = row.appendChild(Object.assign(page.createElement("td"), { colSpan: 5 }));
  const add = (tag, properties) => cell.appendChild(Object.assign(page.createElement(tag), properties));
  const title = by === "repo" ? key : key ? `Campaign ${byId(`campaign-is-${key}`, page).text}` : "In no campaign";
  const urgent = rows.filter((each) => each.querySelector(".urgent")).length;
  add("h3", { textContent: title });
  const counted = `${rows.length} finding${rows.length === 1 ? "" : "s"}`;
  add("span", { className: "muted", textContent: urgent ? `${counted}, ${urgent} late or broken` : counted });
  if (isCutShort) {
    const address = new URLSearchParams(location.search);
    address.set(by, key);
    const link = add("a", { textContent: `Show all ${rows.length}` });
    link.setAttribute("href", `?${address}#findings`);
    link.setAttribute("data-filter", "");
  }
  return row;
}

// A row that matches but is not on screen is `paged`. A printout has it all the same.
function setShown(row, matches, onScreen) {
  row.toggleAttribute("hidden", !onScreen);
  row.toggleAttribute("data-paged", matches && !onScreen);
}

// `page` is the document, or the one that a live update is about to be patched from.
function showFindings(page = document) {
  if (!form) return;
  const [view, body, most] = [readAddress(page), byId("rows", page), history.state?.most ?? PAGEFUL];
  body.querySelectorAll(".group-heading").forEach((heading) => heading.remove());
  const rows = [...body.rows].sort((a, b) => a.dataset.rank - b.dataset.rank);
  const found = matching(rows, view, page);
  const by = view.group.find((name) => name === "repo" || name === "campaign");
  const groups = groupsOf(found, by);
  const order = [];
  let shown = 0;
  let hasMore = false;
  for (const [key, members] of groups) {
    // In a long list, each group shows its most urgent few, so that many groups can be seen together.
    const few = key && groups.length > 1 && found.length > PAGEFUL ? ROWS_A_GROUP : Infinity;
    const room = key && few < Infinity && shown < most ? few : Math.max(most - shown, 0);
    if (by) {
      order.push(groupHeading(page, by, key, members, members.length > few));
      setShown(order.at(-1), true, room > 0);
    }
    members.forEach((row, at) => (setShown(row, true, at < room), order.push(row)));
    shown += Math.min(room, members.length);
    hasMore ||= room < Math.min(few, members.length);
  }
  const listed = new Set(found);
  rows.forEach((row) => listed.has(row) || setShown(row, false, false));
  let place = body.firstElementChild;
  for (const row of order) {
    while (place && !listed.has(place)) place = place.nextElementSibling;
    if (row === place) place = place.nextElementSibling;
    else body.insertBefore(row, place);
  }

  const total = rows.filter((row) => !isIn(row, "change") || listed.has(row)).length;
  const among = found.length < total ? ` that match (${total} in all)` : "";
  byId("shown", page).textContent = found.length ? `Showing ${shown} of ${found.length}${among}` : "No finding matches.";
  byId("more", page).hidden = !hasMore;
  Object.assign(byId("not-understood", page), { textContent: view.complaints.join(" "), hidden: !view.complaints.length });
  const filters = [...new URLSearchParams(location.search)].map((pair) => pair.join(": ")).join("; ");
  byId("filtered", page).textContent = among ? `${found.length} of ${total} findings, filtered by ${filters}` : "";
  // A finding's page gets the filter in its own address, to hand it back.
  for (const link of page.querySelectorAll('a[href^="findings/"]:not(tr[hidden] a)')) {
    link.setAttribute("href", link.getAttribute("href").split("?")[0] + location.search);
  }
}

// A menu gets one more option for a choice that it lacks, such as two states at once.
function showControls() {
  if (!form) return;
  const view = readAddress(document);
  if (form.elements.q.value !== view.q) form.elements.q.value = view.q;
  for (const name of Object.keys(MENUS)) {
    const [menu, value] = [form.elements[name], view[name].join(",")];
    menu.querySelectorAll("option.given").forEach((option) => option.remove());
    if (![...menu.options].some((option) => option.value === value)) {
      menu.add(Object.assign(new Option(view[name].join(", "), value), { className: "given" }));
    }
    if (menu.value !== value) menu.value = value;
  }
}

function followAddress() {
  showFindings();
  showControls();
}

// Each change is one step in the history. The keystrokes of one search are one change.
function goTo(search, hash, isTyping = false) {
  const address = Object.assign(new URL(location), { search, hash });
  const isSameStep = address.href === location.href || (isTyping && typing);
  history[isSameStep ? "replaceState" : "pushState"](null, "", address);
  typing = isTyping;
  followAddress();
}
let typing = false;

function onInput(event) {
  const chosen = [...new FormData(form)].filter(([, value]) => value);
  goTo(new URLSearchParams(chosen), location.hash, event.target.name === "q");
}

function onFilterClick(event) {
  const link = event.target.closest("a[data-filter]");
  if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
    event.preventDefault();
    goTo(link.search, link.hash);
    byId("findings").focus({ preventScroll: true });
    byId("findings").scrollIntoView();
  } else if (event.target.id === "clear") {
    goTo("", location.hash);
  } else if (event.target.id === "more") {
    const links = () => document.querySelectorAll("#rows tr[data-rank]:not([hidden]) a");
    const before = links().length;
    history.replaceState({ most: before + 4 * PAGEFUL }, "");
    showFindings();
    links()[before].focus();
  }
}

function onKey(event) {
  if (event.key === "/" && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    form.elements.q.focus();
  }
}

if (form) {
  followAddress();
  for (const name of ["popstate", "pageshow"]) addEventListener(name, () => ((typing = false), followAddress()));
  form.addEventListener("input", onInput);
  form.addEventListener("focusout", () => (typing = false));
  form.addEventListener("submit", (event) => event.preventDefault());
  document.addEventListener("click", onFilterClick);
  document.addEventListener("keydown", onKey);
} else if (byId("back")) {
  byId("back").search = location.search;
}
