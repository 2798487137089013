// The form that names a group, with the members that the reader picks, or dismisses it.
"use strict";

const namingForm = byId("naming");
// The group in the form, whether each of its members is ticked, and whether the reader has chosen.
let picking = null;

function pickedMembers() {
  return session.latest.group.members.map(([id]) => id).filter((id) => picking.ticks.get(id));
}

function showPicked() {
  const [picked, all] = [pickedMembers().length, session.latest.group.members.length];
  const { every, save, dismiss } = namingForm.elements;
  Object.assign(every, { checked: picked === all, indeterminate: picked > 0 && picked < all });
  setText(save, `Name ${picked} of ${all} samples`);
  save.ariaDisabled = dismiss.ariaDisabled = picking.sending;
  for (const box of byId("picks").querySelectorAll("input")) box.checked = picking.ticks.get(box.value);
}

function drawMember(row, [id, ...facts]) {
  row.replaceChildren();
  Object.assign(element("input", element("td", row)), { type: "checkbox", value: id, ariaLabel: `Pick ${id}` });
  element("a", element("td", row), id).href = `#sample?${new URLSearchParams({ id })}`;
  for (const fact of facts) element("td", row, fact ?? "");
}

async function decide(act, body) {
  const own = picking;
  if (own.sending) return;
  own.sending = namingForm.elements.sure.hidden = true;
  showPicked();
  tell(namingForm, act === "name" ? "Learning the new subtype…" : "Dismissing…");
  let failure = "";
  try {
    const options = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    await request(`v1/groups/${own.group}/${act}`, { ...options, signal: AbortSignal.timeout(10 * PATIENCE_MS) });
  } catch (error) {
    failure = error instanceof Refusal ? `Not saved: ${error.message}` : "No answer came, so it is not known whether that was saved. Sending it again is safe.";
  }
  own.sending = false;
  if (picking !== own) return;
  tell(namingForm, failure, "bad");
  refresh();
}

addEventListener("navigated", () => {
  picking = null;
  // One group's form must never stand under another group's address.
  namingForm.hidden = true;
});

addEventListener("answer", () => {
  const { group } = session.latest;
  namingForm.hidden = !group;
  if (!group) return;
  if (picking?.group !== group.group) {
    picking = { group: group.group, ticks: new Map(), chosen: false, sending: false };
    namingForm.reset();
    namingForm.elements.sure.hidden = true;
    tell(namingForm, "");
  }
  // A member that joins after the reader has begun to pick is one that they have not judged.
  for (const [id] of group.members) if (!picking.ticks.has(id)) picking.ticks.set(id, !picking.chosen);
  reconcile(byId("picks"), group.members, ([id]) => id, () => "tr", drawMember);
  showPicked();
});

namingForm.onchange = ({ target }) => {
  if (target.type !== "checkbox") return;
  picking.chosen = true;
  for (const id of target.name === "every" ? picking.ticks.keys() : [target.value]) picking.ticks.set(id, target.checked);
  showPicked();
};
namingForm.onsubmit = (event) => {
  event.preventDefault();
  decide("name", { name: namingForm.elements.subtype.value.trim(), members: pickedMembers() });
};
// A dismissal cannot be undone, so it takes a second button.
namingForm.elements.dismiss.onclick = () => {
  namingForm.elements.sure.hidden = false;
  tell(namingForm, "The group will not be raised again, and samples like its members may then be called as a known subtype.", "warning");
};
namingForm.elements.sure.onclick = () => decide("dismiss");
