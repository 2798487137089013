// The list of samples: choosing and searching it, its export, and a mark on what was opened.
"use strict";

const MOST_SEEN = 5000;
const FILTERS = ["show", "source", "run", "text"];
const search = byId("search");
// The address of the list that led to the open sample.
let cameFrom = null;

// The browser keeps the numbers of journal entries, which say nothing of a patient.
function seenEntries() {
  return JSON.parse(localStorage[`seen ${session.latest.state}`] ?? "[]");
}

function markSeen(entry) {
  localStorage[`seen ${session.latest.state}`] = JSON.stringify([...new Set([...seenEntries(), entry])].slice(-MOST_SEEN));
}

function chosenList() {
  const chosen = FILTERS.map((name) => [name, search.elements[name].value.trim()]);
  return new URLSearchParams(chosen.filter(([, value]) => value));
}

addEventListener("navigated", () => {
  const { view, hash, query } = session.at;
  if (view !== "sample") cameFrom = ["samples", "run"].includes(view) ? hash : null;
  // A page that was opened or reloaded on a sample still has its list in its address.
  const list = new URLSearchParams([...query].filter(([name]) => FILTERS.includes(name)));
  byId("back").href = cameFrom ?? `#samples?${list}`;
});

addEventListener("answer", ({ detail }) => {
  const { listing, sample } = session.latest;
  if (sample && detail.arriving) markSeen(sample.entry);
  if (!listing) return;
  const { show, source, run } = search.elements;
  const { query } = session.at;
  const among = (all, names, chosen) => [["", all], ...[...new Set([...names, chosen || []].flat())].map((name) => [name, name])];
  offer(source, among("All sources", listing.sources, query.get("source")));
  offer(run, among("All runs", listing.runs, query.get("run")));
  offer(show, listing.lists.map(([name, title, size]) => [name, `${title} (${size.toLocaleString("en")})`]));
  if (detail.arriving) {
    for (const name of FILTERS) search.elements[name].value = query.get(name) ?? (name === "show" ? "review" : "");
  }
  const seen = new Set(seenEntries());
  byId("view").querySelectorAll("tbody tr").forEach((row, at) => row.classList.toggle("seen", seen.has(listing.entries[at])));
});

search.onsubmit = (event) => {
  event.preventDefault();
  location.hash = `samples?${chosenList()}`;
};
search.onchange = (event) => {
  if (event.target.name === "source") search.elements.run.value = "";
  if (event.target.matches("select")) search.requestSubmit();
};

// J and K walk down and up the rows of a list, and Enter opens one.
addEventListener("keydown", (event) => {
  const step = { J: 1, K: -1 }[event.key?.toUpperCase()];
  const listed = ["samples", "run"].includes(session.at.view);
  if (!step || !listed || event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const links = [...byId("view").querySelectorAll('td:first-child a[href^="#sample?"]')];
  links[Math.max(links.indexOf(document.activeElement) + step, 0)]?.focus();
});

search.elements.export.onclick = async () => {
  const list = chosenList();
  tell(search, "Preparing the list…");
  try {
    saveFile(await (await request(`dashboard/samples.csv?${list}`)).blob(), `samples-${list.get("show")}.csv`);
    tell(search, "");
  } catch (error) {
    tell(search, error instanceof Refusal ? error.message : "The list did not arrive. Try again.", "bad");
  }
};
