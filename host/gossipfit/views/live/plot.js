// Readings against time, as SVG drawn at the size at which it is shown, so that its text stays legible.

const MARGIN = { left: 52, right: 8, top: 8, bottom: 22 };

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.textContent = text;
  return element;
}

// Maps the range of the values onto pixels. Halves are used because the range of two huge readings overflows.
function scale(values, start, end) {
  let low = values.reduce((a, b) => Math.min(a, b));
  let high = values.reduce((a, b) => Math.max(a, b));
  if (low === high) {
    const pad = Math.abs(low) / 100 || 1;
    [low, high] = [low - pad, high + pad];
  }
  const place = (value) => start + ((end - start) * (value / 2 - low / 2)) / (high / 2 - low / 2);
  return Object.assign(place, { low, high });
}

// The line is lifted at a gap or a missing reading. A point with no neighbour still shows, as a dot.
function path(series, values, x, y) {
  const resumes = new Set(series.gaps.map((gap) => gap.before));
  const steps = series.times.map((time, i) => {
    if (values[i] === null) return "";
    const point = `${x(time).toFixed(1)} ${y(values[i]).toFixed(1)}`;
    return i === 0 || values[i - 1] === null || resumes.has(time) ? `M${point}h0` : `L${point}`;
  });
  return steps.join("");
}

function timeLabel(time, span, timed) {
  if (!timed) return String(Math.round(time));
  const text = new Date(time * 1000).toISOString();
  return `${span < 3600 ? text.slice(11, 19) : text.slice(5, 16).replace("T", " ")} UTC`;
}

function axes(x, y, height, timed) {
  const size = Math.max(Math.abs(y.low), Math.abs(y.high));
  const digits = Math.min(7, Math.max(3, 2 + Math.ceil(Math.log10(size / (y.high - y.low)))));
  const levels = [y.low, y.low / 2 + y.high / 2, y.high].flatMap((level) => {
    const label = Number(level.toPrecision(digits));
    const text = Math.abs(label) < 1e7 ? label : label.toExponential(0);
    return [
      shape("line", { class: "rule", x1: x(x.low), x2: x(x.high), y1: y(level), y2: y(level) }),
      shape("text", { x: MARGIN.left - 6, y: y(level) + 4, "text-anchor": "end" }, text),
    ];
  });
  const ends = [[x.low, "start"], [x.high, "end"]].map(([time, anchor]) =>
    shape("text", { x: x(time), y: height - 4, "text-anchor": anchor }, timeLabel(time, x.high - x.low, timed)));
  return [...levels, ...ends];
}

function details(series, channel, x, y) {
  const outliers = new Set(series.outliers);
  const readings = series.readings[channel];
  const band = { class: "gap", y: y(y.high), height: y(y.low) - y(y.high) };
  return [
    ...series.gaps.map((gap) => shape("rect", { ...band, x: x(gap.after), width: x(gap.before) - x(gap.after) })),
    shape("path", { class: "fitted", d: path(series, series.fitted[channel], x, y) }),
    ...series.times.flatMap((time, i) => outliers.has(time) && readings[i] !== null
      ? [shape("circle", { class: "outlier", cx: x(time), cy: y(readings[i]), r: 4 })] : []),
  ];
}

// One channel of some nodes. `detailed` adds the fit, the outliers and the gaps.
export function plot(nodes, channel, { width, height, detailed, label }) {
  const values = nodes
    .flatMap(({ series }) => [...series.readings[channel], ...(detailed ? series.fitted[channel] : [])])
    .filter((value) => value !== null);
  if (!values.length) return "No readings.";
  const times = nodes.flatMap(({ series }) => [series.times[0], series.times.at(-1)]);
  const x = scale([...times, Math.min(...times) + 1], MARGIN.left, width - MARGIN.right);
  const y = scale(values, height - MARGIN.bottom, MARGIN.top);
  const svg = shape("svg", { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": label });
  svg.append(...axes(x, y, height, nodes[0].timed));
  for (const { series, colour } of nodes) {
    svg.append(shape("path", { class: "readings", stroke: colour, d: path(series, series.readings[channel], x, y) }));
    if (detailed) svg.append(...details(series, channel, x, y));
  }
  return svg;
}
