// Talking to the service: the token, requests, and a pulse that tells whether it still answers.
"use strict";

const PULSE_MS = 1000;
const SILENCE_MS = 3000;
const PATIENCE_MS = 30000;

const byId = (id) => document.getElementById(id);
// `verdict` is the service's own. `state` is "connecting", "locked", "live" or "silent".
const link = { state: "connecting", verdict: null, heardAt: null, pulsing: null, timer: null };

// The service answered, and said no. After any other error, it is not known what it did.
class Refusal extends Error {}

async function request(path, options = {}) {
  const headers = { ...options.headers };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const response = await fetch(path, { ...options, headers });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  // An error that is not in the service's words comes from a proxy that could not reach it.
  throw error ? new Refusal(`${error.replace(/\.$/, "")}.`) : new Error(`error ${response.status}`);
}

async function requestJson(path, options) {
  return (await request(path, options)).json();
}

function setLink(state) {
  const before = link.state;
  link.state = state;
  dispatchEvent(new CustomEvent("link", { detail: { before } }));
}

// It goes on while the view is paused or the tab hidden, since the tab's title shows the verdict.
async function pulse() {
  clearTimeout(link.timer);
  link.pulsing?.abort();
  const pulsing = (link.pulsing = new AbortController());
  const late = setTimeout(setLink, SILENCE_MS, "silent");
  try {
    const signal = AbortSignal.any([pulsing.signal, AbortSignal.timeout(PATIENCE_MS / 3)]);
    link.verdict = await requestJson("dashboard/pulse", { signal });
    link.heardAt = new Date();
    setLink(link.verdict ? "live" : "locked");
  } catch {
    if (pulsing.signal.aborted) return;
    setLink("silent");
  } finally {
    clearTimeout(late);
  }
  if (link.state !== "locked") link.timer = setTimeout(pulse, PULSE_MS);
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  const { token } = event.target.elements;
  sessionStorage.token = token.value.trim();
  token.value = "";
  pulse();
};
document.addEventListener("visibilitychange", () => document.hidden || link.state === "locked" || pulse());
