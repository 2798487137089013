// Draws the sections of reports/page.py. Text enters the page through textContent alone.
"use strict";

const MOST_CONTENTS = 16;
const LONG_CELL = 32;
// A4 within its margins is 1,031 pixels high.
const SHEET_HEIGHT = 1010;
const LEAST_FIT = 0.35;

function element(tag, parent, text, className) {
  const node = parent.appendChild(document.createElement(tag));
  if (text !== undefined) node.textContent = text;
  if (className) node.className = className;
  return node;
}

function formatCell(value) {
  if (value === null) return "";
  if (typeof value !== "number") return value;
  if (Number.isInteger(value)) return value.toLocaleString("en");
  return Math.abs(value) < 0.001 ? value.toExponential(1) : value.toFixed(3);
}

function drawCell(node, value) {
  if (value?.type === "link") {
    const link = element("a", node, value.text);
    link.href = `#${value.place}`;
    if (value.tone) link.dataset.tone = value.tone;
  } else if (value?.type === "swatch") {
    element("span", node, value.text, "swatch").style.setProperty("--colour", value.colour);
  } else node.textContent = formatCell(value);
}

function isQuantity(value) {
  return value === null || typeof value === "number" || /^([-<>]?[\d,.]+%?( of [\d,]+)?|–|)$/.test(value);
}

function scroller(parent, label) {
  const frame = element("div", parent, undefined, "scroller");
  Object.assign(frame, { tabIndex: 0, role: "group", ariaLabel: label });
  return frame;
}

function discard(node) {
  for (const chart of node.querySelectorAll(".plot")) {
    chartSizes.unobserve(chart);
    window.Plotly?.purge(chart);
  }
  node.remove();
}

// Each is given its element again when its block changes, and keeps what holds focus or scroll.
const BLOCKS = {
  text: ["p", (node, block) => (node.textContent = block.text)],
  notice: ["p", (node, block) => (node.textContent = block.text)],
  link: ["p", (node, block) => (node.replaceChildren(), drawCell(node, block))],
  links: ["p", (node, block) => (node.replaceChildren(), block.links.forEach((link) => drawCell(node, link)))],
  columns: ["div", (node, block) => drawBlocks(node, block.blocks)],
  headline: ["div", drawHeadline],
  figures: ["dl", drawFigures],
  table: ["figure", drawTable],
  bars: ["figure", drawBars],
  strips: ["figure", drawStrips],
  facts: ["dl", drawFacts],
  signature: ["div", (node, block) => (node.replaceChildren(), block.lines.forEach((line) => element("span", node, line)))],
  chart: ["figure", drawChart],
  download: ["button", drawDownload],
  fold: ["details", drawFold],
};

function drawHeadline(node, { tone, title, reasons }) {
  node.replaceChildren();
  node.dataset.tone = tone;
  element("p", node, title, "verdict");
  for (const reason of reasons) drawCell(element("p", node), reason);
}

function drawFigures(node, { figures }) {
  node.replaceChildren();
  for (const { name, value, note } of figures) {
    const tile = element("div", node);
    element("dt", tile, name);
    element("dd", tile, value, value.length > LONG_CELL / 2 ? "long" : "");
    if (note) element("dd", tile, note, "note");
  }
}

function frameOf(node, title, note) {
  if (!node.firstChild) {
    element("figcaption", node);
    element("div", node, undefined, "key");
    scroller(node, title);
    element("p", node, "", "note");
  }
  node.firstChild.textContent = title;
  node.lastChild.textContent = note;
  return node.children[2];
}

function emptyTable(frame, columns) {
  frame.replaceChildren();
  const table = element("table", frame);
  const head = element("tr", element("thead", table));
  for (const name of columns) element("th", head, name).scope = "col";
  return [head, element("tbody", table)];
}

function drawTable(node, { caption, columns, rows, note }) {
  const [head, body] = emptyTable(frameOf(node, caption, note), columns);
  const kinds = columns.map((_, at) => (at && rows.every((row) => isQuantity(row[at])) ? "number" : ""));
  head.closest("table").classList.toggle("prose", columns.at(-1) === "Evidence");
  kinds.forEach((kind, at) => (head.children[at].className = kind));
  for (const row of rows) {
    const line = element("tr", body);
    row.forEach((value, at) => {
      drawCell(element("td", line, undefined, (value?.text ?? value)?.length > LONG_CELL ? "long" : kinds[at]), value);
    });
  }
}

function drawBars(node, { title, columns, bars, note }) {
  const [head, body] = emptyTable(frameOf(node, title, note), columns);
  head.lastChild.colSpan = 2;
  for (const { name, length, value, colour } of bars) {
    const line = element("tr", body);
    element("td", line, name);
    const bar = element("span", element("td", line, undefined, "track"));
    Object.assign(bar.style, { width: `${100 * length}%`, background: colour });
    element("td", line, value, "number");
  }
}

function drawStrips(node, { title, columns, key, strips, note }) {
  const frame = frameOf(node, title, note);
  const [head, body] = emptyTable(frame, columns);
  head.lastChild.className = "number";
  frame.previousSibling.replaceChildren();
  for (const [name, [sign, color]] of key) {
    const entry = element("div", frame.previousSibling);
    element("span", entry, sign).style.color = color;
    entry.append(name);
  }
  for (const { name, remark, marks, value } of strips) {
    const line = element("tr", body);
    element("td", line, name);
    element("td", line, remark);
    const strip = Object.assign(element("div", element("td", line, undefined, "track")), { ariaHidden: "true" });
    for (const [sign, color, at] of marks) {
      const mark = element("i", strip, sign);
      Object.assign(mark.style, { color, left: `${100 * at}%` });
      mark.dataset.sign = sign;
    }
    element("td", line, value, "number");
  }
}

function drawFacts(node, { facts }) {
  node.replaceChildren();
  for (const [name, text] of facts) {
    element("dt", node, name);
    element("dd", node, text);
  }
}

// A browser tells of printing before it applies the paper's styles, so they are tried on here.
function fitSheets() {
  const sheets = [...document.querySelectorAll("section:has(.signature)")];
  if (!sheets.length) return;
  const paper = [...document.styleSheets].flatMap((each) => [...each.cssRules]).filter((rule) => rule.media?.mediaText === "print");
  for (const rule of paper) rule.media.mediaText = "all";
  for (const sheet of sheets) sheet.style.removeProperty("--fit");
  let long = sheets;
  for (let fit = 0.95; long.length && fit > LEAST_FIT; fit -= 0.05) {
    long = long.filter((sheet) => sheet.getBoundingClientRect().height > SHEET_HEIGHT);
    for (const sheet of long) sheet.style.setProperty("--fit", fit);
  }
  for (const rule of paper) rule.media.mediaText = "print";
}
addEventListener("beforeprint", fitSheets);

function saveFile(blob, name) {
  const href = URL.createObjectURL(blob);
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

function drawDownload(node, { text, file_name, content }) {
  node.textContent = text;
  node.onclick = () => saveFile(new Blob([content], { type: "application/octet-stream" }), file_name);
}

function drawFold(node, { place, title, text, blocks, tone }) {
  if (!node.firstChild) {
    const summary = element("summary", node);
    element("strong", summary);
    element("span", summary);
    element("div", node);
  }
  const [summary, inside] = node.children;
  node.id = place;
  node.dataset.tone = tone ?? "neutral";
  summary.firstChild.textContent = title;
  summary.lastChild.textContent = text;
  node.ontoggle = () => node.open && drawBlocks(inside, blocks);
  node.ontoggle();
}

// Bring the children of `parent` in line with `items`, touching only those that changed.
function reconcile(parent, items, keyOf, tagOf, draw) {
  const seen = new Map();
  const keys = items.map((item) => {
    const key = keyOf(item);
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return `${seen.get(key)} ${key}`;
  });
  const kept = new Map(keys.map((key) => [key, null]));
  for (const node of [...parent.children]) {
    if (kept.has(node.key)) kept.set(node.key, node);
    else discard(node);
  }
  let next = parent.firstChild;
  items.forEach((item, at) => {
    const node = kept.get(keys[at]) ?? document.createElement(tagOf(item));
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    const drawn = JSON.stringify(item);
    if (node.drawn !== drawn) draw(Object.assign(node, { key: keys[at], drawn }), item);
  });
}

function drawBlocks(parent, blocks) {
  const keyOf = (block) => `${block.type} ${block.place ?? (block.data && block.title)}`;
  reconcile(parent, blocks, keyOf, (block) => BLOCKS[block.type][0], (node, block) => {
    node.className = block.type;
    BLOCKS[block.type][1](node, block);
  });
}

function drawSections(parent, sections) {
  reconcile(parent, sections, ({ title }) => title, () => "section", (node, section) => {
    if (!node.firstChild) {
      element("h2", node, section.title);
      element("div", node);
    }
    if (section.place) node.id = section.place;
    node.classList.toggle("unprinted", section.printed === false);
    drawBlocks(node.lastChild, section.blocks);
  });
}

function reveal(place) {
  const node = document.getElementById(place);
  if (!node || !place.includes("/")) return;
  node.open = true;
  node.firstChild.focus();
  node.scrollIntoView();
}

function drawReport(sections) {
  sections.forEach((section, at) => (section.place ||= `section-${at + 1}`));
  drawSections(document.getElementById("report"), sections);
  if (sections.length > 2 && sections.length <= MOST_CONTENTS && !document.querySelector(".paged")) {
    const contents = document.getElementById("contents");
    for (const { title, place } of sections) element("a", contents, title).href = `#${place}`;
  }
  addEventListener("hashchange", () => reveal(location.hash.slice(1)));
  reveal(location.hash.slice(1));
}
