// The review form. Each edit owns its sample, what it sent and its result, wherever the reader goes.
"use strict";

// No class has these names, since a label is trimmed and never empty.
const NO_LABEL = "";
const NEW_LABEL = " ";
const EDIT_TONES = { sending: "neutral", saved: "good", overtaken: "warning", refused: "bad", unknown: "bad" };

const WORDS = { confirm: ["Confirming", "Confirmed"], relabel: ["Saving", "Saved"], dismiss: ["Dismissing", "Dismissed"] };

const labelForm = byId("label");
// By sample id, the latest edit: what was `sent`, its `state` (see EDIT_TONES) and its `result`.
const edits = new Map();
// The sample in the form, the label that the form shows as standing, and whether the reader has chosen.
let draft = null;

const quoted = (label) => (label ? `“${label}”` : "no label");

function accountOf({ sent, state, result, cause }) {
  const { sample_id, action, label } = sent;
  const what = action === "dismiss" ? sample_id : `${quoted(result?.saved ? result.label : label)} for ${sample_id}`;
  const [doing, done] = WORDS[action];
  const again = action === "relabel" ? `To replace it with ${quoted(label)}, save again.` : "Look at it again.";
  return {
    sending: `${doing} ${what}…`,
    saved: `${done} ${what}.${result?.listed ? " It has meanwhile got another reason, so it stays on the list." : ""}`,
    overtaken: `Not saved: someone else has meanwhile set ${sample_id} to ${quoted(result?.label)}, and that stands. ${again}`,
    refused: `${doing} ${what} failed: ${cause}`,
    unknown: `No answer came, so it is not known whether ${what} was ${done.toLowerCase()}. Sending it again is safe.`,
  }[state];
}

// The edit of the sample in the form shows there. Every other shows above the view.
function showEdits() {
  const own = draft && edits.get(draft.sampleId);
  if (draft?.notice) tell(labelForm, draft.notice, "warning");
  else tell(labelForm, own ? accountOf(own) : "", EDIT_TONES[own?.state]);
  for (const name of ["confirm", "save", "dismiss"]) labelForm.elements[name].ariaDisabled = own?.state === "sending";
  const others = link.state === "locked" ? [] : [...edits.values()].filter((edit) => edit !== own);
  reconcile(byId("edits"), others, ({ sent }) => sent.sample_id, () => "p", (line, edit) => {
    const id = edit.sent.sample_id;
    line.replaceChildren(`${accountOf(edit)} `);
    line.dataset.tone = EDIT_TONES[edit.state];
    element("a", line, "Open").href = `#sample?${new URLSearchParams({ id })}`;
    if (edit.state === "unknown") element("button", line, "Send again").onclick = () => send(edit.sent);
    if (edit.state !== "sending") element("button", line, "Close").onclick = () => (edits.delete(id), showEdits());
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
    edit.result = await requestJson("dashboard/review", { ...options, signal: AbortSignal.timeout(PATIENCE_MS) });
    edit.state = edit.result.saved ? "saved" : "overtaken";
  } catch (error) {
    Object.assign(edit, { state: error instanceof Refusal ? "refused" : "unknown", cause: error.message });
  }
  if (edit.result && draft?.sampleId === sent.sample_id) {
    draft.seen = edit.result.label;
    draft.chosen &&= !edit.result.saved || (sent.action === "relabel" && chosenLabel() !== sent.label);
    if (edit.result.saved) labelForm.elements.note.value = "";
    if (edit.result.saved && !edit.result.listed && session.at.query.has("after")) {
      edit.carried = true;
      return goOn();
    }
  }
  showEdits();
  if (edit.result) refresh();
}

// To the next sample of the list, or back to the list after its last.
function goOn() {
  location.hash = byId(byId("next").hidden ? "back" : "next").hash;
}

// A decision settles the reasons that the page shows, and no reason that has come since.
function sendDecision(action, label) {
  const { reviewer, note } = labelForm.elements;
  if (!reviewer.reportValidity()) return;
  sessionStorage.reviewer = reviewer.value.trim();
  if (note.value) Object.assign(note, { last: note.value, placeholder: "↑ repeats your last note" });
  const request_id = crypto.getRandomValues(new Uint32Array(2)).join("-");
  const known = { seen: draft.seen, reasons: session.latest.sample.reasons, request_id };
  send({ sample_id: draft.sampleId, action, label, reviewer: sessionStorage.reviewer, note: note.value, ...known });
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
  draft = { sampleId: sample_id, seen: unsaved && !edit.result ? edit.sent.seen : label, chosen: unsaved && edit.sent.action === "relabel" };
  if (!unsaved && edit?.result.label !== label) edits.delete(sample_id);
  const { known, other, note } = labelForm.elements;
  const isNew = draft.chosen && edit.sent.label && !choices.includes(edit.sent.label);
  note.value = unsaved ? edit.sent.note : "";
  if (draft.chosen) known.value = isNew ? NEW_LABEL : edit.sent.label ?? NO_LABEL;
  other.value = isNew ? edit.sent.label : "";
}

addEventListener("navigated", () => {
  draft = null;
  // What was saved has been seen to be, unless it is what led here.
  for (const [id, edit] of edits) {
    if (edit.state === "saved" && !edit.carried) edits.delete(id);
    edit.carried = false;
  }
  showEdits();
});

addEventListener("link", showEdits);

addEventListener("answer", ({ detail }) => {
  const { classes, sample } = session.latest;
  if (!sample) return;
  const { known, confirm, dismiss } = labelForm.elements;
  const choices = [...new Set([...classes, sample.label ?? []].flat())];
  offer(known, [[NO_LABEL, "No label"], ...choices.map((name) => [name, name]), [NEW_LABEL, "A new subtype…"]]);
  if (detail.arriving || !draft) startDraft(sample, choices);
  followStanding(sample.label);
  if (!draft.chosen) known.value = draft.seen ?? NO_LABEL;
  confirm.hidden = !sample.subtype;
  setText(confirm.firstElementChild, `Confirm ${sample.subtype}`);
  dismiss.hidden = !sample.reasons.length;
  reconcile(byId("advice"), sample.advice, ([name]) => name, () => "li", (line, [name, text]) => {
    line.replaceChildren(` ${text}`);
    line.prepend(element("strong", line, `${name}.`));
  });
  Object.assign(byId("next"), { hidden: !sample.following, href: `#${sample.following}` });
  showOtherLabel();
  showEdits();
});

labelForm.oninput = ({ target }) => {
  draft.chosen ||= ["known", "other"].includes(target.name);
  showOtherLabel();
};
labelForm.onsubmit = (event) => {
  event.preventDefault();
  sendDecision("relabel", chosenLabel());
};
labelForm.elements.confirm.onclick = () => sendDecision("confirm", session.latest.sample.subtype);
labelForm.elements.dismiss.onclick = () => sendDecision("dismiss");
labelForm.elements.reviewer.value = sessionStorage.reviewer ?? "";

// Enter saves a label only from the label's own fields. From the others it frees the keys again.
labelForm.onkeydown = (event) => {
  const { name, value } = event.target;
  if (event.isComposing) return;
  if (event.key === "ArrowUp" && name === "note" && !value) event.target.value = event.target.last ?? "";
  else if (event.key === "Escape" || (event.key === "Enter" && ["reviewer", "note"].includes(name))) labelForm.focus();
  else if (event.key !== "Enter" || name !== "known") return;
  else if (value === NEW_LABEL) labelForm.elements.other.focus();
  else labelForm.requestSubmit();
  event.preventDefault();
};

// Each control names its own key. A key that is held down decides nothing about the next sample.
addEventListener("keydown", (event) => {
  const typing = event.target.matches("input, select");
  if (!draft || typing || event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  const controls = [...labelForm.querySelectorAll("[aria-keyshortcuts]")];
  const control = controls.find((each) => each.ariaKeyShortcuts === event.key?.toUpperCase() && each.checkVisibility());
  if (!control) return;
  event.preventDefault();
  if (control.matches("input, select")) control.focus();
  else control.click();
});
labelForm.elements.print.onclick = () => print();
addEventListener("beforeunload", (event) => {
  if ([...edits.values()].some(({ state }) => state === "sending" || state === "unknown")) event.preventDefault();
});
