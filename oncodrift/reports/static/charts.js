// Charts, drawn by Plotly once they have a size. This file comes before blocks.js.
"use strict";

const AXIS = { gridcolor: "#eceff3", zerolinecolor: "#c9d0da", title: { standoff: 10 } };
const CHART_STYLE = {
  font: { family: "system-ui, sans-serif", size: 12, color: "#1c2430" },
  margin: { t: 16, r: 16, b: 48, l: 56 },
  hoverlabel: { namelength: -1 },
  // Plotly drops a slanted label that would stick out at the side, so long ones stand upright.
  xaxis: { ...AXIS, autotickangles: [0, 90] },
  yaxis: { ...AXIS, ticklabelstandoff: 4 },
};
const CHART_HEIGHT = 380;
const NARROW = 600;
const GLYPHS = {
  circle: "●", "circle-open": "○", diamond: "◆", square: "■", "triangle-up": "▲", "triangle-down": "▼", star: "★", "x-thin": "×",
};
const ENTITIES = { "&lt;": "<", "&gt;": ">", "&#37;": "%", "&amp;": "&" };

function savePicture(node) {
  const layout = node.chart.keyed ? { ...node.layout, showlegend: true } : node.layout;
  const size = { width: Math.max(node.offsetWidth, 900), height: layout.height, scale: 2 };
  Plotly.downloadImage({ data: node.data, layout }, { ...size, filename: "chart" });
}

function plot(node) {
  if (!node.offsetWidth || !window.Plotly) return;
  const { data, layout, keyed } = structuredClone(node.chart);
  const legend = node.offsetWidth < NARROW ? { orientation: "h", x: 0, y: 1.02, yanchor: "bottom" } : {};
  const template = { layout: { ...CHART_STYLE, legend } };
  if (keyed) layout.showlegend = false;
  for (const trace of data) if (node.switchedOff.has(trace.name)) trace.visible = "legendonly";
  node.plottedWidth = node.offsetWidth;
  // A constant uirevision keeps the reader's zoom through live updates.
  Plotly.react(node, data, { template, height: CHART_HEIGHT, uirevision: 1, ...layout, width: node.offsetWidth }, {
    modeBarButtons: [[{ name: "Save as a picture", icon: Plotly.Icons.camera, click: savePicture }, "resetScale2d"]],
    showSendToCloud: false, // By default, Plotly has a button that uploads the chart's data.
    displaylogo: false,
    showTips: false,
  });
}

// Fires when a chart first gets a size, too, so that text shows before any chart is drawn.
const chartSizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    setTimeout(() => target.offsetWidth !== target.plottedWidth && plot(target));
  }
});

function drawKey(parent, area) {
  const traces = area.chart.keyed ? area.chart.data.toSorted((a, b) => (a.legendrank ?? 1000) - (b.legendrank ?? 1000)) : [];
  const entries = [...new Map(traces.map(({ name, line, marker }) => [name, { name, line, marker }])).values()];
  reconcile(parent, entries, ({ name }) => name, () => "button", (button, { name, line, marker }) => {
    button.replaceChildren();
    const sign = element("span", button, marker && (GLYPHS[marker.symbol] ?? GLYPHS[marker.symbol?.replace("-open", "") ?? "square"]));
    Object.assign(sign, { className: marker ? "" : `line ${line.dash ?? ""}`, ariaHidden: "true" });
    sign.style.color = (marker ?? line).color;
    button.append(name.replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]));
    button.ariaPressed = !area.switchedOff.has(name);
    button.onclick = () => {
      if (!area.switchedOff.delete(name)) area.switchedOff.add(name);
      button.ariaPressed = !area.switchedOff.has(name);
      plot(area);
    };
  });
}

function drawChart(node, block) {
  const frame = frameOf(node, block.title, block.note);
  const area = frame.firstChild ?? element("div", frame, undefined, "plot");
  Object.assign(area.style, { minWidth: `${block.least_width}px`, height: `${block.layout.height ?? CHART_HEIGHT}px` });
  area.chart = block;
  area.switchedOff ??= new Set();
  drawKey(frame.previousSibling, area);
  if (area.plottedWidth) plot(area);
  else chartSizes.observe(area);
}

// Paper is narrower than a screen, and a chart does not redraw while a browser lays it out.
addEventListener("beforeprint", () => {
  document.body.classList.add("printing");
  document.querySelectorAll(".plot").forEach(plot);
});
addEventListener("afterprint", () => document.body.classList.remove("printing"));
