// The list of samples: choosing and searching it, its export, and a mark on what was opened.
"use strict";

const MOST_SEEN = 5000;
const search = byId("search");

// The browser keeps the numbers of journal entries, which say nothing of a patient.
function seenEntries() {
  return JSON.parse(localStorage[`seen ${session.latest.state}`] ?? "[]");
}

function markSeen(entry) {
  localStorage[`seen ${session.latest.state}`] = JSON.stringify([...new Set([...seenEntries(), entry])].slice(-MOST_SEEN));
}

function chosenList() {
  const { show, text } = search.elements;
  return new URLSearchParams({ show: show.value, text: text.value.trim() });
}

addEventListener("navigated", () => {
  const { view, hash, query } = session.at;
  if (view === "samples") byId("back").href = hash;
  else if (view === "sample" && !byId("back").hash.includes("?")) {
    // The page was opened or reloaded on a sample, whose address still names its list.
    const list = [...query].filter(([name]) => name === "show" || name === "text");
    if (!places.has("#samples")) byId("back").href = `#samples?${new URLSearchParams(list)}`;
  }
});

addEventListener("answer", ({ detail }) => {
  const { listing, sample } = session.latest;
  if (sample && detail.arriving) markSeen(sample.entry);
  if (!listing) return;
  const { show, text } = search.elements;
  offer(show, listing.lists.map(([name, title, size]) => [name, `${title} (${size.toLocaleString("en")})`]));
  if (detail.arriving) {
    show.value = session.at.query.get("show") ?? "review";
    text.value = session.at.query.get("text") ?? "";
  }
  const seen = new Set(seenEntries());
  byId("view").querySelectorAll("tbody tr").forEach((row, at) => row.classList.toggle("seen", seen.has(listing.entries[at])));
});

search.onsubmit = search.elements.show.onchange = (event) => {
  event.preventDefault();
  location.hash = `samples?${chosenList()}`;
};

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
