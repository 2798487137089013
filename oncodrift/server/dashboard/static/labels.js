// The label form. Each edit owns its sample, what it sent and its result, wherever the reader goes.
"use strict";

// No class has these names, since a label is trimmed and never empty.
const NO_LABEL = "";
const NEW_LABEL = " ";
const EDIT_TONES = { sending: "neutral", saved: "good", overtaken: "warning", refused: "bad", unknown: "bad" };

const labelForm = byId("label");
// By sample id, the latest edit: what was `sent`, its `state` (see EDIT_TONES) and its `result`.
const edits = new Map();
// The sample in the form, the label that the form shows as standing, and whether the reader has chosen.
let draft = null;

const quoted = (label) => (label ? `“${label}”` : "no label");

function accountOf({ sent, state, result, cause }) {
  const { sample_id, label, confirm } = sent;
  const doubt = result?.doubtful ? " The model doubts it, so it counts for little until it is confirmed." : "";
  return {
    sending: `${confirm ? "Confirming" : "Saving"} ${quoted(label)} for ${sample_id}…`,
    saved: `${confirm ? "Confirmed" : "Saved"} ${quoted(result?.label)} for ${sample_id}.${doubt}`,
    overtaken: `Not saved: someone else has meanwhile set ${sample_id} to ${quoted(result?.label)}, and that stands. To replace it with ${quoted(label)}, save again.`,
    refused: `${quoted(label)} was not saved for ${sample_id}: ${cause}`,
    unknown: `No answer came, so it is not known whether ${quoted(label)} was saved for ${sample_id}. Sending it again is safe.`,
  }[state];
}

// The edit of the sample in the form shows there. Every other shows above the view.
function showEdits() {
  const own = draft && edits.get(draft.sampleId);
  if (draft?.notice) tell(labelForm, draft.notice, "warning");
  else tell(labelForm, own ? accountOf(own) : "", EDIT_TONES[own?.state]);
  labelForm.elements.save.ariaDisabled = labelForm.elements.confirm.ariaDisabled = own?.state === "sending";
  const others = link.state === "locked" ? [] : [...edits.values()].filter((edit) => edit !== own);
  reconcile(byId("edits"), others, ({ sent }) => sent.sample_id, () => "p", (line, edit) => {
    const id = edit.sent.sample_id;
    line.replaceChildren(`${accountOf(edit)} `);
    line.dataset.tone = EDIT_TONES[edit.state];
    element("a", line, "Open").href = `#sample?${new URLSearchParams({ id })}`;
    if (edit.state === "unknown") element("button", line, "Send again").onclick = () => send(edit.sent);
    if (edit.state !== "sending") element("button", line, "Dismiss").onclick = () => (edits.delete(id), showEdits());
  });
}

async function send(sent) {
  if (edits.get(sent.sample_id)?.state === "sending") return;
  const edit = { sent, state: "sending" };
  edits.set(sent.sample_id, edit);
  if (draft?.sampleId === sent.sample_id) draft.notice = "";
  showEdits();
  try {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(sent) };
    edit.result = await requestJson("dashboard/label", { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    edit.state = edit.result.saved ? "saved" : "overtaken";
  } catch (error) {
    Object.assign(edit, { state: error instanceof Refusal ? "refused" : "unknown", cause: error.message });
  }
  if (edit.result && draft?.sampleId === sent.sample_id) {
    draft.seen = edit.result.label;
    draft.chosen &&= !edit.result.saved || chosenLabel() !== sent.label;
  }
  showEdits();
  if (edit.result) refresh();
}

function chosenLabel() {
  const { known, other } = labelForm.elements;
  return (known.value === NEW_LABEL ? other.value.trim() : known.value) || null;
}

function showOtherLabel() {
  const { known, other } = labelForm.elements;
  other.required = known.value === NEW_LABEL;
  other.disabled = byId("other-label").hidden = !other.required;
}

// Someone else's label replaces what the form shows, but never what the reader has chosen.
function followStanding(label) {
  const edit = edits.get(draft.sampleId);
  if (edit?.state === "sending" || label === draft.seen) return;
  draft.seen = label;
  if (edit?.state === "unknown" && label === edit.sent.label) {
    Object.assign(edit, { state: "saved", result: { label } });
    draft.chosen = false;
  } else if (draft.chosen) {
    draft.notice = `Someone else has just set this sample to ${quoted(label)}, and that stands. Your choice is not saved: save it to replace theirs.`;
  } else draft.notice = `Someone else has just set this sample to ${quoted(label)}.`;
}

function startDraft({ sample_id, label }, choices) {
  const edit = edits.get(sample_id);
  const unsaved = Boolean(edit) && edit.state !== "saved";
  draft = { sampleId: sample_id, seen: unsaved && !edit.result ? edit.sent.seen : label, chosen: unsaved };
  if (!unsaved && edit?.result.label !== label) edits.delete(sample_id);
  const { known, other } = labelForm.elements;
  const isNew = unsaved && edit.sent.label && !choices.includes(edit.sent.label);
  if (unsaved) known.value = isNew ? NEW_LABEL : edit.sent.label ?? NO_LABEL;
  other.value = isNew ? edit.sent.label : "";
}

addEventListener("navigated", () => {
  draft = null;
  // A label that was saved has been seen to be.
  for (const [id, edit] of edits) if (edit.state === "saved") edits.delete(id);
  showEdits();
});

addEventListener("link", showEdits);

addEventListener("answer", ({ detail }) => {
  const { classes, sample } = session.latest;
  if (!sample) return;
  const { known, confirm } = labelForm.elements;
  const choices = [...new Set([...classes, sample.label ?? []].flat())];
  offer(known, [[NO_LABEL, "No label"], ...choices.map((name) => [name, name]), [NEW_LABEL, "A new subtype…"]]);
  if (detail.arriving || !draft) startDraft(sample, choices);
  followStanding(sample.label);
  if (!draft.chosen) known.value = draft.seen ?? NO_LABEL;
  confirm.hidden = !sample.doubtful;
  setText(byId("advice"), sample.advice);
  Object.assign(byId("next"), { hidden: !sample.following, href: `#${sample.following}` });
  showOtherLabel();
  showEdits();
});

labelForm.oninput = () => {
  draft.chosen = true;
  showOtherLabel();
};
labelForm.onsubmit = (event) => {
  event.preventDefault();
  send({ sample_id: draft.sampleId, label: chosenLabel(), seen: draft.seen });
};
labelForm.elements.confirm.onclick = () => {
  draft.chosen = false;
  send({ sample_id: draft.sampleId, label: draft.seen, seen: draft.seen, confirm: true });
};
labelForm.elements.print.onclick = () => print();
addEventListener("beforeunload", (event) => {
  if ([...edits.values()].some(({ state }) => state === "sending" || state === "unknown")) event.preventDefault();
});
