// Keeps the view that the address names up to date. The address is #VIEW, then /PLACE or ?QUERY.
// It sends "navigated" when the address changes, and "answer" when a view has been drawn.
"use strict";

const REFRESH_MS = 1500;
const OUT_OF_DATE_MS = 8000;
// The views of one thing, each with the view that lists them.
const PARENTS = { sample: "samples", run: "runs" };

// `latest` is the last answer for the present address, and `arriving` holds until it has one.
const session = { at: null, latest: null, arriving: true, paused: false, asking: null, timer: null, problem: "" };
// For each address that was left: how far it was scrolled, and which link was followed.
const places = new Map();
// What a view draws in place of the service's sections.
const ownSections = {};

function address() {
  const [place, query = ""] = location.hash.slice(1).split(/\?(.*)/s);
  const name = place.split("/")[0];
  const known = Object.hasOwn(PARENTS, name) || [...document.querySelectorAll("nav a")].some((a) => a.hash === `#${name}`);
  return { view: known ? name : "overview", place, query: new URLSearchParams(query), hash: location.hash };
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function tell(form, text, tone = "neutral") {
  const output = form.querySelector("output");
  setText(output, text);
  output.dataset.tone = tone;
}

// Options are replaced only when they change, and then in place, so that an open menu stays open.
function offer(select, options) {
  const chosen = select.value;
  options.forEach(([value, text], at) => {
    const option = select.options[at] ?? select.appendChild(new Option());
    option.value = value;
    setText(option, text);
  });
  select.length = options.length;
  if (select.value !== chosen && options.some(([value]) => value === chosen)) select.value = chosen;
}

function showForms(view) {
  for (const form of document.querySelectorAll("[data-view]")) form.hidden = form.dataset.view !== view;
}

function showStatus() {
  const { state, verdict, heardAt } = link;
  const { view, query } = session.at;
  const since = heardAt ? ` It was last heard at ${heardAt.toLocaleTimeString()}, and what you see may be out of date.` : "";
  const problem = state === "silent" ? `The service does not answer.${since}` : session.problem;
  const words = { connecting: "Connecting", locked: "Locked", silent: "No answer", live: session.paused ? "Paused" : "Live" };
  setText(byId("connection"), words[state]);
  setText(byId("problem"), problem);
  byId("problem").hidden = !problem;
  document.body.classList.toggle("stale", Boolean(problem));

  const troubled = state === "live" && ["warning", "bad"].includes(verdict.tone);
  const others = Object.keys(verdict?.troubled ?? {}).filter((source) => source !== verdict.source);
  byId("banner").hidden = !troubled || (view === "overview" && !session.paused);
  byId("banner").dataset.tone = verdict?.tone;
  setText(byId("banner").firstChild, troubled ? verdict.title + (others.length ? `. Also in trouble: ${others.join(", ")}` : "") : "");
  // A browser prints the title on each sheet, and names a saved PDF after it.
  const subject = { sample: `Sample ${query.get("id")}`, run: `Run ${query.get("run")}`, classify: "Subtype calls" }[view];
  document.title = `${state === "live" ? subject ?? verdict.title.split(":")[0] : words[state]} · oncodrift`;
}

function askForToken() {
  session.asking?.abort();
  clearTimeout(session.timer);
  showForms(null);
  drawSections(byId("view"), []);
  Object.assign(session, { latest: null, arriving: true, problem: sessionStorage.token ? "That token was not accepted." : "" });
  delete sessionStorage.token;
  byId("sign-in").elements.token.focus();
}

function focusLink(href) {
  [...byId("view").querySelectorAll("a")].find((a) => a.href === href)?.focus({ preventScroll: true });
}

function show(answer) {
  const { at, arriving } = session;
  const focused = document.activeElement;
  Object.assign(session, { latest: answer, arriving: false, problem: "" });
  showForms(at.view === "sample" && !answer.sample ? null : at.view);
  drawSections(byId("view"), ownSections[at.view]?.() ?? answer.sections);
  dispatchEvent(new CustomEvent("answer", { detail: { arriving } }));
  if (!focused.isConnected) focusLink(focused.href);
  if (arriving && at.returning) {
    scrollTo(0, places.get(at.hash).scroll);
    focusLink(places.get(at.hash).followed);
  } else if (arriving) reveal(at.place);
}

async function refresh() {
  clearTimeout(session.timer);
  session.asking?.abort();
  if (link.state !== "live") return;
  const asking = (session.asking = new AbortController());
  const late = setTimeout(() => {
    session.problem = session.latest ? "This view is slow to renew, so it may be out of date." : "";
    showStatus();
  }, OUT_OF_DATE_MS);
  try {
    const signal = AbortSignal.any([asking.signal, AbortSignal.timeout(2 * PATIENCE_MS)]);
    show(await requestJson(`dashboard/views/${session.at.view}?${session.at.query}`, { signal }));
  } catch (error) {
    if (asking.signal.aborted) return;
    session.problem = error instanceof Refusal ? error.message : "This view could not be renewed.";
  } finally {
    clearTimeout(late);
  }
  session.asking = null;
  showStatus();
  if ((!session.paused && !document.hidden) || session.problem) session.timer = setTimeout(refresh, REFRESH_MS);
}

function navigate() {
  const [from, at] = [session.at, address()];
  if (from && session.latest) places.set(from.hash, { scroll: scrollY, followed: document.activeElement.href });
  // Only an entry that the browser has gone back or forward to has a state.
  at.returning = places.has(at.hash) && (history.state !== null || (from.view === "sample" && ["samples", "run"].includes(at.view)));
  history.replaceState({}, "");
  Object.assign(session, { at, latest: null, arriving: true });
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#${PARENTS[at.view] ?? at.view}` ? "page" : null;
  }
  // One sample's page or label form must never stand under another sample's address.
  const replaced = at.view !== from?.view || at.view in PARENTS;
  if (replaced) {
    showForms(null);
    byId("view").className = at.view === "classify" ? "paged" : at.view;
    drawSections(byId("view"), link.state === "locked" ? [] : [{ title: "Loading…", blocks: [] }]);
  }
  if (replaced || at.view === "samples") {
    scrollTo(0, 0);
    const typing = !replaced && document.activeElement.form;
    if (from && !typing && !document.activeElement.closest("nav")) document.querySelector("main").focus({ preventScroll: true });
  }
  dispatchEvent(new Event("navigated"));
  showStatus();
  refresh();
}

addEventListener("link", ({ detail }) => {
  byId("sign-in").hidden = link.state !== "locked";
  if (link.state === "locked") askForToken();
  const resumed = link.state === "live" && detail.before !== "live";
  if (resumed && detail.before === "locked") session.problem = "";
  // On a slow link the view's request may still be on its way.
  if (resumed && (session.asking?.signal.aborted ?? true) && (!session.paused || !session.latest)) refresh();
  showStatus();
});
addEventListener("navigated", () => {
  const { colour, mixed } = byId("colouring").elements;
  colour.value = session.at.query.get("colour") ?? "label";
  mixed.checked = session.at.query.has("mixed");
});
byId("colouring").onchange = ({ currentTarget: { elements } }) => {
  const { query } = address();
  query.set("colour", elements.colour.value);
  if (elements.mixed.checked) query.set("mixed", "true");
  else query.delete("mixed");
  location.hash = `map?${query}`;
};
byId("skip").onclick = () => document.querySelector("main").focus();
byId("pause").onclick = ({ target }) => {
  session.paused = !session.paused;
  target.textContent = session.paused ? "Resume" : "Pause";
  refresh();
};
// Plotly takes longer to load than all else, so the words do not wait for it.
Object.assign(element("script", document.head), {
  src: "dashboard/static/plotly.min.js",
  onload: () => document.querySelectorAll(".plot").forEach(plot),
});
history.scrollRestoration = "manual";
addEventListener("hashchange", navigate);
addEventListener("DOMContentLoaded", () => (navigate(), pulse()));
document.addEventListener("visibilitychange", () => document.hidden || session.paused || refresh());
