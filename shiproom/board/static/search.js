// Reads what is typed into the search box. The spellings of algorithms are the scanner's, from `search.py`.
"use strict";

// Returns a function from a name to the algorithms that it stands for: none, if any word of it is foreign.
function algorithmReader({ boundary, glued, algorithms, fillers }) {
  const patterns = algorithms.map(([match, name]) => [new RegExp(`^(?:${match})(?![a-z0-9])`), name]);
  const cut = (part) => part.replace(new RegExp(boundary, "g"), "-").toLowerCase().split(new RegExp(glued));
  return (text) => {
    const [, ssl, major, minor = 0] = /^(?:tls|(ssl))[ _-]?v?(\d)(?:[._](\d))?$/i.exec(text) ?? [];
    if (major) return { names: [ssl ? `SSL ${major}` : `TLS ${major}.${minor}`], spare: 0 };
    const words = text.split(/[^A-Za-z0-9]+/).flatMap(cut).join("-").split("-").filter(Boolean);
    const names = [];
    let spare = 0;
    while (words.length) {
      const rest = words.join("-");
      const [pattern, name] = patterns.find(([each]) => each.test(rest)) ?? [];
      const found = pattern?.exec(rest);
      if (found) names.push(name.replace("{}", (found[1] ?? "").toUpperCase().replaceAll("-", "")));
      else if (fillers.includes(words[0]) || /^\d+$/.test(words[0])) spare += 1;
      else return { names: [], spare };
      words.splice(0, found ? found[0].split("-").length : 1);
    }
    return { names, spare };
  };
}

// "SHA 1" and "triple DES" are one term each. The "and" of "F2, F3 and F7" is none.
function termsOf(query, readName) {
  const words = query.split(/[\s,;]+/).filter((word) => word && !/^(and|or|&)$/i.test(word));
  const terms = [];
  while (words.length) {
    const isOneName = (count) => {
      const { names, spare } = readName(words.slice(0, count).join(" "));
      return names.length === 1 && !spare;
    };
    terms.push(words.splice(0, [3, 2].find(isOneName) ?? 1).join(" "));
  }
  return terms;
}

// A finding has one id, one repository and one path, so several of a kind mean any of them, as algorithms do.
// Every kind that is named must match, and so must every other word.
function searchFor(query, readName, repos) {
  const kinds = new Map();
  for (const term of termsOf(query, readName)) {
    const word = term.toLowerCase().replace(/^\.\//, "").replace(/:\d+$/, "");
    const { names } = readName(term);
    const mentions = (row) => row.textContent.toLowerCase().includes(word);
    const uses = (row) => names.every((name) => row.dataset.algorithms.split("|").includes(name));
    let [kind, test] = [`word ${word}`, mentions];
    const [, first, last = first] = /^[#(]?f(\d+)(?:[-–]f?(\d+))?[).:]*$/.exec(word) ?? [];
    if (first) {
      const isNamed = (number) => Math.min(first, last) <= number && number <= Math.max(first, last);
      [kind, test] = ["id", (row) => isNamed(Number(row.cells[0].textContent.slice(1)))];
    } else if (repos.has(word)) {
      const inTitle = (row) => row.cells[1].textContent.toLowerCase().includes(word);
      [kind, test] = ["repo", (row) => row.dataset.repo.toLowerCase() === word || inTitle(row)];
    } else if (/\/|\.[a-z]+$/.test(word) && !(names.length && /^[A-Z]/.test(term))) {
      kind = "path";
    } else if (names.length) {
      [kind, test] = ["algorithm", (row) => uses(row) || mentions(row)];
    }
    kinds.set(kind, [...(kinds.get(kind) ?? []), test]);
  }
  const wanted = [...kinds.values()];
  return { namesIds: kinds.has("id"), matches: (row) => wanted.every((tests) => tests.some((test) => test(row))) };
}
