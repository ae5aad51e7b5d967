"use strict";

// An episode stays JSON until it is opened. Its text only ever reaches the page as text nodes.

const dialog = document.querySelector("dialog");
let opened = null;

function element(name, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  node.append(...children.flat().filter(Boolean));
  return node;
}

const text = (value, indent) => (typeof value === "string" ? value : JSON.stringify(value ?? null, null, indent));
const block = (value) => element("pre", text(value, 2));
const part = (title, ...children) => element("section", element("h3", title), ...children);
const folded = (name, summary, ...children) => element(name, element("summary", summary), ...children);
const mark = (met) => element(met ? "span.badge.pass" : "span.badge.fail", met ? "met" : "missed");

function table(head, rows) {
  const row = (tag, cells) => element("tr", cells.map((cell) => element(tag, cell)));
  return element("table", element("thead", row("th", head)), element("tbody", rows.map((cells) => row("td", cells))));
}

function toolCall(name, sent, result) {
  const failed = result && typeof result === "object" && "error" in result;
  const summary = [element("b", text(name)), failed && element("span.badge.fail", "error"), " ", text(sent)];
  return folded("details.call", summary, element("h4", "Arguments"), block(sent), element("h4", "Result"), block(result));
}

const aside = ({ label, text }) => folded("details.call", [element("i", label), " ", text.slice(0, 200)], block(text));

function message(item, unheard) {
  const customer = item.role === "user";
  const calls = item.tool_calls ?? [];
  const before = (n) => unheard.filter((one) => Math.min(one.calls, calls.length) === n).map(aside);
  return element(
    customer ? "div.message.customer" : "div.message.agent",
    element("h4", customer ? "Customer" : "Agent"),
    calls.flatMap((call, n) => [...before(n), toolCall(call.name, call.arguments, call.result)]),
    before(calls.length),
    element("p", text(item.content)),
  );
}

function requirement(item) {
  return element(
    "div.requirement",
    element("p", mark(item.passed === true), " ", element("b", text(item.id)), item.kind && ` (${item.kind})`),
    item.requirement && element("p", text(item.requirement)),
    item.reasoning && element("p.quiet", `Judge: ${text(item.reasoning)}`),
  );
}

function stateParts({ state, changes, state_overlooked }) {
  const rows = state.map((line) => [mark(line.met), line.place, line.expected, line.actual]);
  return [
    rows.length && table(["", "Where", "Expected", "Actual"], rows),
    state_overlooked.map((line) => element("p.warning", `Not counted by STATE-Bench: ${line}`)),
    changes ? folded("details", "Every change to the database", block(changes)) : element("p.quiet", "The database is unchanged."),
  ];
}

function draw(episode) {
  const { conversation, retrievals, requirements, steps, unheard } = episode;
  const at = (place) => unheard.filter((one) => one.message === place);
  const stepRows = (steps ?? []).map((step, n) => [n + 1, step.obs, step.action, step.reward].map((value) => text(value)));
  const story = [
    conversation.length && part("Conversation", conversation.map((item, n) => message(item, at(n))), at(conversation.length).map(aside)),
    stepRows.length && part("Steps", table(["Step", "Observation", "Action", "Reward"], stepRows)),
  ];
  const verdicts = [
    conversation.length && part("State", ...stateParts(episode)),
    requirements.length && part("Conduct", requirements.map(requirement)),
    episode.ratings && part("User experience", element("p", episode.ratings), element("p.quiet", episode.ux_reasoning)),
    at(null).length && part("Judges", at(null).map(aside)),
    retrievals.length && part("Retrievals", retrievals.map((item) => toolCall(item.tool, item.arguments, item.result))),
    episode.task_summary && part("Task", folded("details", "What the judges were told", block(episode.task_summary))),
  ];
  return element(
    "div",
    element("dl.facts", episode.facts.map(([label, value]) => element("div", element("dt", label), element("dd", text(value))))),
    episode.why && element(`pre.why.${episode.verdict}`, episode.why),
    element("div.halves", element("div", story), verdicts.some(Boolean) && element("div", verdicts)),
  );
}

function neighbour(step) {
  const cells = [...opened.closest(".grid").querySelectorAll("button.cell:not(.dimmed)")];
  return cells.includes(opened) ? cells[cells.indexOf(opened) + step] : undefined;
}

function open(cell) {
  const episode = JSON.parse(cell.nextElementSibling.textContent);
  const body = document.getElementById("episode");
  opened = cell;
  dialog.querySelector("h2").replaceChildren(element(`span.badge.${episode.verdict}`, episode.verdict), " ", episode.title);
  body.replaceChildren(draw(episode));
  for (const button of dialog.querySelectorAll("[data-step]")) button.disabled = !neighbour(Number(button.dataset.step));
  if (!dialog.open) dialog.showModal();
  body.scrollTop = 0;
}

dialog.addEventListener("click", ({ target }) => {
  if (target === dialog || target.id === "close") dialog.close();
  else if (target.dataset.step) open(neighbour(Number(target.dataset.step)));
});
dialog.addEventListener("close", () => opened.focus());

function setUp(domain) {
  const [search, verdict, clear, status] = ["input", "select", ".clear", "[role=status]"].map((name) => domain.querySelector(name));
  let picked = null;

  function matches(cell, { task, type }) {
    const causes = JSON.parse(cell.dataset.causes).flatMap(([kind, detail]) => [kind, `${kind}: ${detail}`]);
    const words = [task, type, ...causes].join(" ").toLowerCase();
    return (
      (!verdict.value || cell.dataset.verdict === verdict.value) &&
      (!picked || picked.dataset.type === type || causes.includes(picked.dataset.cause)) &&
      search.value.toLowerCase().split(" ").every((word) => words.includes(word))
    );
  }

  function filter() {
    for (const line of domain.querySelectorAll(".grid li")) {
      for (const cell of line.querySelectorAll("button")) cell.classList.toggle("dimmed", !matches(cell, line.dataset));
      line.hidden = !line.querySelector("button:not(.dimmed)");
    }
    for (const button of domain.querySelectorAll(".pick")) button.setAttribute("aria-pressed", button === picked);
    const [shown, all] = ["button.cell:not(.dimmed)", "button.cell"].map((name) => domain.querySelectorAll(name).length);
    clear.hidden = !(picked || search.value || verdict.value);
    status.textContent = clear.hidden ? "a square is one run: open it to see why" : `${shown} of ${all} match`;
  }

  domain.addEventListener("input", filter);
  domain.addEventListener("change", filter);
  domain.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (!button) return;
    if (button.matches(".cell")) return open(button);
    if (button === clear) search.value = verdict.value = "";
    picked = button === clear || button === picked ? null : button;
    filter();
    if (picked) status.scrollIntoView({ block: "nearest" });
  });
  filter();
}

document.querySelectorAll(".domain").forEach(setUp);
