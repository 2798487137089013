// Classifying a file. One is classified at a time, and its result stays with its name.
"use strict";

const uploadForm = byId("upload");
// `busy` is the name of the file on its way. A result that the tab could not store is not `kept`.
const uploads = { busy: null, result: JSON.parse(sessionStorage.classified ?? "null"), kept: true };

ownSections.classify = () => uploads.result?.sections ?? [];

function setResult(result) {
  Object.assign(uploads, { result, kept: true });
  delete sessionStorage.classified;
  try {
    if (result) sessionStorage.classified = JSON.stringify(result);
  } catch {
    uploads.kept = false;
  }
  showResult();
}

function showResult() {
  const { result, kept } = uploads;
  uploadForm.elements.print.hidden = uploadForm.elements.clear.hidden = !result;
  const keeping = kept ? "This tab keeps the result until you clear it or close the tab." : "The result is too large to outlast a reload: download it.";
  tell(uploadForm, result ? `Classified ${result.name}. ${keeping}` : "", kept ? "good" : "warning");
  if (session.at?.view === "classify" && session.latest) drawSections(byId("view"), ownSections.classify());
}

function turnAway(text) {
  setText(byId("turned-away"), text);
  byId("turned-away").hidden = !text;
}

function isBusy(file) {
  turnAway(uploads.busy ? `${file.name} was not classified, as ${uploads.busy} was still under way. Give it again.` : "");
  return Boolean(uploads.busy);
}

async function classify() {
  const { file, sample_id, place } = uploadForm.elements;
  const { name } = file.files[0];
  if (isBusy(file.files[0])) return;
  const inputs = [...uploadForm.querySelectorAll("[type=file]")].filter(({ files }) => files.length);
  const body = new Blob(inputs.map(({ files }) => files[0]));
  const form = JSON.stringify({
    files: Object.fromEntries(inputs.map(({ name, files }) => [name, { name: files[0].name, size: files[0].size }])),
    options: Object.fromEntries([...uploadForm.querySelectorAll("[data-option]")].map(({ name, value }) => [name, value])),
    sample_id: sample_id.value,
    place: place.checked,
  });
  uploads.busy = name;
  setResult(null);
  tell(uploadForm, `Classifying ${name}…`);
  try {
    const most = uploads.mostBytes;
    if (body.size > most) throw new Refusal(`the limit is ${most / 2 ** 20} MiB. Use oncodrift classify for it.`);
    const options = { method: "POST", headers: { "Content-Type": "application/octet-stream" }, body };
    setResult({ name, sections: await requestJson(`dashboard/classify?${new URLSearchParams({ form })}`, options) });
    // Or the next file that is dropped would get this one's id.
    if (sample_id.value === JSON.parse(form).sample_id) sample_id.value = "";
  } catch (error) {
    const cause = error instanceof Refusal ? error.message : "the service did not answer. Try again.";
    tell(uploadForm, `${name} was not classified: ${cause}`, "bad");
    if (error instanceof Refusal) uploadForm.querySelector("details").open = true;
  }
  uploads.busy = null;
}

addEventListener("answer", () => {
  const { sources, most_bytes } = session.latest;
  uploads.mostBytes = most_bytes;
  offer(uploadForm.elements.source, [["", "Not given"], ...sources.map((name) => [name, name])]);
});
addEventListener("link", () => link.state === "locked" && setResult(null));
addEventListener("beforeunload", (event) => (uploads.busy || !uploads.kept) && event.preventDefault());
uploadForm.onsubmit = (event) => (event.preventDefault(), classify());
uploadForm.elements.print.onclick = () => print();
uploadForm.elements.clear.onclick = () => setResult(null);
showResult();

// The whole window takes the drop, or a near miss would open the file in place of the dashboard.
const isForOption = ({ target }) => target.matches?.("#upload details [type=file]");
addEventListener("dragover", (event) => {
  if (isForOption(event)) return;
  event.preventDefault();
  uploadForm.classList.add("over");
});
addEventListener("dragleave", () => uploadForm.classList.remove("over"));
addEventListener("drop", (event) => {
  const { files } = event.dataTransfer;
  uploadForm.classList.remove("over");
  if (!files.length || isForOption(event)) return;
  event.preventDefault();
  if (link.state === "locked") return;
  location.hash = "classify";
  if (files.length > 1) return turnAway("Drop one file at a time.");
  if (isBusy(files[0])) return;
  uploadForm.elements.file.files = files;
  classify();
});
