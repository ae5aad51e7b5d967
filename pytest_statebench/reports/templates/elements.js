"use strict";

// Whatever a model or a user wrote reaches the page as text nodes, and in no other way.

const find = (selector) => document.querySelector(selector);
const findAll = (selector, within = document) => [...within.querySelectorAll(selector)];

/** element("p.quiet", ...) is a <p class="quiet">. Children may be nested in arrays, and falsy ones are left out. */
function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const set = Object.assign;
const text = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent));
const block = (value) => element("pre", text(value, 2));
const part = (title, ...children) => element("section", element("h3", title), children);
const folded = (name, summary, ...children) => element(name, element("summary", summary), children);
const badge = (kind, label = kind) => element(`span.badge.${kind}`, label);

function table(head, rows) {
  const row = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  return element("table", element("thead", row("th", head)), element("tbody", rows.map((cells) => row("td", cells))));
}

/** The other half of packing.py. */
async function unpack(script) {
  const binary = atob(script.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

// The address is the page's only state: every control writes to it, and the page is drawn from it.

const KEYS = ["episode", "against", "turn", "call", "q", "verdict", "domain", "type", "cause"];
const NO_PLACE = { turn: "", call: "" };
const NO_EPISODE = { episode: "", against: "", ...NO_PLACE };

function current() {
  const given = new URLSearchParams(location.hash.slice(1).replaceAll("+", "%2B"));
  return Object.fromEntries(KEYS.map((key) => [key, given.get(key) ?? ""]));
}

function address(changes, base = current()) {
  const state = { ...base, ...changes };
  const encoded = (value) => encodeURIComponent(String(value).toWellFormed()).replaceAll("%2F", "/");
  return `#${KEYS.filter((key) => state[key]).map((key) => `${key}=${encoded(state[key])}`).join("&")}`;
}

const link = (name, changes, ...children) => set(element(name, children), { href: address(changes) });

/** Words, and phrases in double quotes. */
const termsOf = (query) => [...query.toLowerCase().matchAll(/"([^"]+)"|[^\s"]+/g)].map((found) => found[1] ?? found[0]);
