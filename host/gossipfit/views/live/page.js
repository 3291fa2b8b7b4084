// Polls state.json and redraws. Text from the network only ever becomes text nodes.

import { plot } from "./plot.js";

const POLL_MS = 1000;
const ANSWER_MS = 5000;
const KEY = "Dashed: the node's estimate of the fleet's model. Rings: outliers. Grey bands: missing samples.";
const main = document.querySelector("main");
let shown = null;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function named(node) {
  const swatch = element("span", "swatch");
  swatch.style.background = node.colour;
  return [swatch, node.name];
}

// The plot is drawn later, when the figure has a width.
function figure(nodes, channel, label, options) {
  const made = element("figure", "", element("figcaption", "", label));
  return Object.assign(made, { drawn: (width) => plot(nodes, channel, { ...options, label, width }) });
}

function overview(state) {
  const heard = state.nodes.filter((node) => node.series);
  const nodes = heard.some((node) => node.timed) ? heard.filter((node) => node.timed) : heard;
  if (!nodes.length) return [];
  return state.responses.map((response, channel) => element("section", "card",
    element("h2", "", response),
    figure(nodes, channel, "Recent samples of every node", { height: 200 }),
    element("div", "legend", ...nodes.map((node) => element("span", "", ...named(node))))));
}

function card(node, responses) {
  const facts = [["Gap to host", node.text.gap], ["Health", node.text.health], ["Estimate", node.status], ...node.text.coef];
  const figures = responses.map((response, channel) => figure([node], channel, response, { height: 130, detailed: true }));
  return element("article", node.attention ? "card attention" : "card",
    element("header", "",
      element("h2", "", ...named(node)),
      element("span", node.attention ? "bad" : "good", `${node.verdict}, ${node.link}`)),
    element("p", "soft", node.reason),
    ...node.notes.map((note) => element("p", "note", note)),
    ...(node.series ? figures : []),
    element("dl", "", ...facts.flatMap(([name, value]) => [element("dt", "", name), element("dd", "", value)])));
}

function draw(state) {
  const names = state.nodes.map((node) => node.name).sort();
  for (const node of state.nodes) node.colour = `hsl(${(210 + 137.5 * names.indexOf(node.name)) % 360} 60% 48%)`;
  document.title = `${state.fleet} · gossipfit watch`;
  const scrolled = window.scrollY;
  main.replaceChildren(
    element("h1", "", state.fleet),
    element("p", "soft", `Updated ${new Date(state.taken * 1000).toISOString().slice(0, 19).replace("T", " ")} UTC`),
    ...state.alerts.map((alert) => element("p", "alert", alert)),
    element("p", state.agree ? "good" : "", state.conclusion),
    ...state.notes.map((note) => element("p", "soft", note)),
    element("div", "cards", ...overview(state)),
    element("div", "cards", ...state.nodes.map((node) => card(node, state.responses))),
    element("p", "soft", state.nodes.length ? KEY : ""));
  const sized = [...main.querySelectorAll("figure")].map((made) => [made, made.clientWidth]);
  for (const [made, width] of sized) made.append(made.drawn(width));
  window.scrollTo(0, scrolled);
}

async function poll() {
  const text = await fetch("state.json", { signal: AbortSignal.timeout(ANSWER_MS) })
    .then((answer) => (answer.ok ? answer.text() : null))
    .catch(() => null);
  setTimeout(poll, POLL_MS);
  document.getElementById("lost").hidden = text !== null;
  main.classList.toggle("stale", text === null);
  if (text !== null && text !== "null" && text !== shown) draw(JSON.parse((shown = text)));
}

window.addEventListener("resize", () => shown && draw(JSON.parse(shown)));
poll();
