// What a reader can do: give the token, search, enter a label and classify a file.
"use strict";

// No class has these names, since a label is trimmed and never empty.
const NO_LABEL = "";
const NEW_LABEL = " ";

function onSubmit(form, act) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (form.busy) return;
    form.busy = true;
    try {
      await act(form.elements);
    } catch (error) {
      tell(form, error instanceof Refusal ? error.message : "The service did not answer. Try again.", "bad");
    }
    form.busy = false;
  });
}

function tell(form, text, tone = "neutral") {
  const output = form.querySelector("output");
  output.textContent = text;
  output.dataset.tone = tone;
}

function offer(select, options) {
  const offered = JSON.stringify(options);
  if (select.offered === offered) return;
  const chosen = select.value;
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  if (options.some(([value]) => value === chosen)) select.value = chosen;
  select.offered = offered;
}

function showOtherLabel() {
  const { known, other } = byId("label").elements;
  other.required = known.value === NEW_LABEL;
  other.disabled = byId("other-label").hidden = !other.required;
}

addEventListener("answer", ({ detail }) => {
  const { classes, sources, sample } = session.latest;
  const named = (names) => names.map((name) => [name, name]);
  offer(byId("upload").elements.source, [["", "Not given"], ...named(sources)]);
  if (!sample) return;
  const form = byId("label");
  offer(form.elements.known, [[NO_LABEL, "No label"], ...named(classes), [NEW_LABEL, "A new subtype…"]]);
  if (detail.arriving) tell(form, "");
  if (detail.arriving || form.shown !== sample.label) form.elements.known.value = sample.label ?? NO_LABEL;
  form.shown = sample.label;
  showOtherLabel();
});

onSubmit(byId("sign-in"), ({ token }) => {
  sessionStorage.token = token.value.trim();
  token.value = "";
  return refresh(true);
});

onSubmit(byId("search"), ({ text, only }) => {
  location.hash = `samples?${new URLSearchParams({ text: text.value.trim(), only: only.value })}`;
});

byId("mixing").onchange = ({ target }) => {
  const { query } = address();
  if (target.checked) query.set("mixed", "true");
  else query.delete("mixed");
  location.hash = `map?${query}`;
};

byId("print").onclick = () => print();
byId("label").elements.known.onchange = showOtherLabel;
onSubmit(byId("label"), async ({ known, other }) => {
  const { sample_id, next_revision } = session.latest.sample;
  const label = (known.value === NEW_LABEL ? other.value : known.value) || null;
  await request("v1/labels", {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: `{"sample_id":${JSON.stringify(sample_id)},"label":${JSON.stringify(label)},"revision":${next_revision}}`,
  });
  await refresh();
  const held = session.latest.sample?.label;
  tell(byId("label"), held ? `Saved. The label is now ${held}.` : "Saved. The sample has no label.", "good");
});

const upload = byId("upload");
onSubmit(upload, async ({ file, source, map }) => {
  const [chosen] = file.files;
  session.uploaded = [];
  drawSections(byId("view"), []);
  const most = session.latest.most_bytes;
  if (chosen.size > most) throw new Refusal(`The limit is ${most / 2 ** 20} MiB. Use oncodrift classify for this file.`);
  tell(upload, `Classifying ${chosen.name}…`);
  const query = new URLSearchParams({ name: chosen.name, source: source.value, place: map.checked });
  const headers = { "Content-Type": "application/octet-stream" };
  session.uploaded = await request(`dashboard/classify?${query}`, { method: "POST", headers, body: chosen });
  tell(upload, `Classified ${chosen.name}.`, "good");
  await refresh();
});

// The whole window takes the drop, or a near miss would open the file in place of the dashboard.
addEventListener("dragover", (event) => {
  event.preventDefault();
  upload.classList.add("over");
});
addEventListener("dragleave", () => upload.classList.remove("over"));
addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  upload.classList.remove("over");
  if (!files.length) return;
  event.preventDefault();
  if (!session.latest) return;
  location.hash = "classify";
  if (files.length > 1) return tell(upload, "Drop one file at a time.", "bad");
  upload.elements.file.files = files;
  upload.requestSubmit();
});
