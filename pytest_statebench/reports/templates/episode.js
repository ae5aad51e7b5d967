// Drawing one episode, alone or beside one of the baseline's.

const EFFECTS = { write: "write", preview: "preview", error: "fail", rejected: "fail", "not run": "fail", unreported: "void" };
const CITATION = /\b(turns? #?\d+(?:(?:,? and|,? or|,| to|-|–) ?\d+\b)*)/i;

const callsOf = (episode) => episode.turns.flatMap((turn) => turn.work.filter((item) => item.kind === "call"));
const turnOf = (episode, call) => episode.turns.findIndex((turn) => turn.work.some((item) => item.number === call)) + 1;
const isJudged = (episode) => ["pass", "fail"].includes(episode.verdict);
const toTurn = (turn, label) => link("a", { turn, call: "" }, label);
const toCall = (call, label) => link("a", { turn: "", call }, label);

function highlighted(value) {
  const terms = termsOf(current().q).map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  if (!terms.length) return text(value);
  return text(value).split(new RegExp(`(${terms.join("|")})`, "i")).map((piece, n) => (n % 2 ? element("mark", piece) : piece));
}

/** A judge's words, in which each turn that it cites is a link. */
function citing(episode, reasoning) {
  const linked = (piece) => {
    const turn = Number(piece.match(/\d+$/)?.[0]);
    return episode.turns[turn - 1] ? toTurn(turn, piece) : piece;
  };
  return text(reasoning).split(CITATION).map((piece, n) => (n % 2 ? piece.split(/(^\D+\d+|\d+)/).map(linked) : piece));
}

const citedIn = (reasoning) => text(reasoning ?? "").split(CITATION).flatMap((piece, n) => (n % 2 ? piece.match(/\d+/g).map(Number) : []));

/** A rule names the turn that decided it. A model only cites turns in words. */
function turnsBehind(episode, { turn, reasoning }) {
  return [...new Set(Number.isInteger(turn) ? [turn] : citedIn(reasoning))].filter((one) => episode.turns[one - 1]);
}

function writtenBy(episode, { call, actual }) {
  if (!call) return "";
  const { name } = callsOf(episode)[call - 1];
  const verb = actual === "unchanged" ? "last tried by" : "written by";
  return [" · ", verb, " ", set(toCall(call, `${text(name)} in turn ${turnOf(episode, call)}`), { className: "writer" })];
}

/** Each has the turns and the call that it marks, and draws itself. */
function reasonsOf(episode) {
  const { fault, turns } = episode;
  const reasons = [];
  const add = (label, where, line, ...more) => {
    reasons.push({ ...where, draw: () => element("div.reason", element("p", element("b", label), " ", line()), more.map((one) => one())) });
  };
  if (fault) {
    const last = !episode.steps && turns.findIndex((turn) => [...turn.before, ...turn.work].some((item) => item.kind === "failed")) + 1;
    add(`${fault.label}:`, { turns: [] }, () => [fault.headline, last && [" · ", toTurn(last, `turn ${last}`)]], () => fault.more && folded("details", "Details", block(fault.more)));
  }
  if (episode.verdict !== "fail") return reasons;
  for (const line of episode.state.filter((one) => !one.met)) {
    const said = () => [element("code", line.place), " expected ", element("code", line.expected), ", found ", element("code", line.actual), writtenBy(episode, line)];
    add("State:", { call: line.call, turns: line.call ? [turnOf(episode, line.call)] : [] }, said);
  }
  for (const item of (episode.requirements ?? []).filter((one) => one.passed !== true)) {
    const behind = turnsBehind(episode, item);
    const uncited = behind.filter((turn) => !citedIn(item.reasoning).includes(turn));
    const said = () => [text(item.requirement ?? item.id), uncited.map((turn) => [" · ", toTurn(turn, `turn ${turn}`)])];
    add("Conduct:", { turns: behind }, said, () => item.reasoning && element("p.quiet", citing(episode, item.reasoning)));
  }
  for (const [name, reason] of episode.checks) add(`Check ${name}:`, { turns: [] }, () => citing(episode, reason));
  return reasons;
}

function why(episode, reasons) {
  const [first, rest] = [reasons.slice(0, 5), reasons.slice(5)].map((some) => some.map((reason) => reason.draw()));
  return (
    reasons.length &&
    element(
      `section.why.${episode.verdict}`,
      first,
      rest.length && folded("details", `${rest.length} more`, element("div.stack", rest)),
      episode.verdict === "void" && element("p.quiet", "A void is not the agent's failure, and is left out of the scores."),
    )
  );
}

function brief(sent) {
  const isObject = sent && typeof sent === "object" && !Array.isArray(sent);
  return (isObject ? Object.entries(sent).map(([key, value]) => `${key}=${text(value)}`).join(", ") : text(sent)).slice(0, 400);
}

function toolCall({ name, arguments: sent, result, effect }, ...labels) {
  const summary = [labels, effect && badge(EFFECTS[effect], effect), element("b", highlighted(name)), "(", highlighted(brief(sent)), ")"];
  const answer = { "not run": "It did not run.", unreported: "The transcript does not have this call." }[effect];
  const body = [element("h4", "Arguments"), block(sent), element("h4", "Result"), answer ? element("p.quiet", answer) : block(result)];
  return folded(effect === "write" ? "details.call.write" : "details.call", summary, body);
}

function note({ kind, text: words }) {
  if (kind === "reasoning") return folded("details.reasoning", element("i", "Reasoning"), block(words));
  if (kind === "aside") return element("p.aside", element("i", "Not said to the customer: "), highlighted(words));
  if (kind === "failed") return element("p.failed", `Stopped here: ${words}`);
  return element("p.step", kind === "adapted" ? `For the server, ${words}` : words);
}

/** `side` says how to mark it: its reasons, the first call that differs, and whether addresses lead into it. */
function drawTurn(episode, number, { reasons, differs, own, label }) {
  const turn = episode.turns[number - 1];
  if (!turn) return element("div");
  const here = reasons.filter((reason) => reason.turns.includes(number));
  const steps = new Set(turn.work.map((item) => item.step).filter(Boolean));
  let step = null;
  const work = turn.work.map((item) => {
    const begins = steps.size > 1 && item.step && item.step !== step;
    step = item.step;
    const heading = begins && element("p.step", element("b", `Step ${step}`), item.kind === "tokens" && ` · ${item.text}`);
    if (item.kind !== "call") return [heading, !(heading && item.kind === "tokens") && note(item)];
    const node = toolCall(item, item === differs && badge("void", "first difference"));
    node.classList.toggle("differs", item === differs);
    node.classList.toggle("marked", here.some((reason) => reason.call === item.number));
    if (own) node.id = `call-${item.number}`;
    return [heading, node];
  });
  const [customer, answered] = [turn.customer.length || turn.before.length, work.length || turn.agent !== null];
  const node = element(
    here.length ? "div.turn.stack.marked" : "div.turn.stack",
    element("h4", own ? toTurn(number, `Turn ${number}`) : `Turn ${number}`, label && ` · ${label}`),
    customer && element("div.message.customer", element("h4", "Customer"), turn.before.map(note), turn.customer.map((said) => element("p.said", highlighted(said)))),
    answered && element("div.message.agent", element("h4", "Agent"), work, turn.agent && element("p.said", highlighted(turn.agent))),
    own && here.map((reason) => reason.draw()),
  );
  return own ? set(node, { id: `turn-${number}` }) : node;
}

function stepsPart({ steps, turns }) {
  const notes = (step) => turns.flatMap((turn) => turn.work).filter((item) => item.step === step).map(note);
  const rows = steps.map((step, n) => [text(n + 1), text(step.obs), [text(step.action), notes(n + 1)], text(step.reward)]);
  return part("Steps", table(["Step", "Observation", "Action", "Reward"], rows), notes(steps.length + 1));
}

function verdictParts(episode) {
  const { state, requirements, retrievals, changes } = episode;
  const mark = (met) => (isJudged(episode) ? badge(met ? "pass" : "fail", met ? "met" : "missed") : badge("unscored", "not judged"));
  const field = (line) => {
    const found = isJudged(episode) && !line.met && [", found ", element("code", line.actual), writtenBy(episode, line)];
    return folded("details.requirement", [mark(line.met), " ", element("code", line.place)], element("p.quiet", "expected ", element("code", line.expected), found));
  };
  const requirement = (item) =>
    folded(
      "details.requirement",
      [mark(item.passed === true), " ", text(item.requirement ?? item.id)],
      element("p.quiet", element("code", text(item.id)), item.kind && ` (${text(item.kind)})`),
      isJudged(episode) && item.reasoning && element("p.quiet", citing(episode, item.reasoning)),
    );
  // What was missed is in view, and what was met is a click away.
  const sorted = (items, isMet, draw) => {
    const met = isJudged(episode) ? items.filter(isMet) : [];
    return [element("div", items.filter((item) => !met.includes(item)).map(draw)), met.length && folded("details", `${met.length} met`, met.map(draw))];
  };
  const writes = callsOf(episode).filter((call) => call.effect === "write");
  const talked = !episode.steps && episode.turns.length;
  return [
    writes.length && part("Writes", element("ul.writes", writes.map((call) => element("li", toCall(call.number, `Turn ${turnOf(episode, call.number)}`), " ", element("code", `${call.name}(${brief(call.arguments)})`))))),
    talked &&
      part(
        "State",
        sorted(state, (line) => line.met, field),
        episode.overlooked.map((line) => element("p.warning", `Not counted by STATE-Bench: ${line}`)),
        changes ? folded("details", "Every change to the database", block(changes)) : element("p.quiet", "The database is unchanged."),
      ),
    talked && requirements?.length !== 0 && part("Conduct", requirements ? sorted(requirements, (item) => item.passed === true, requirement) : element("p", badge("unscored", "not judged"))),
    episode.ratings && part("User experience", element("p", episode.ratings), element("p.quiet", citing(episode, episode.ux_reasoning ?? ""))),
    episode.judges.length && part("Judges", episode.judges.map(note)),
    retrievals.length && part("Retrievals", retrievals.map((item) => toolCall({ ...item, name: item.tool }))),
    episode.notes.length && part("Notes", episode.notes.map((line) => element("p.quiet", line))),
    episode.task_summary && part("Task", folded("details", "What the judges were told", block(episode.task_summary))),
  ];
}

/** The same call, whatever the order of its arguments. */
function signature(call) {
  const ordered = (_, value) => (value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value);
  return call && JSON.stringify([call.name, call.arguments], ordered);
}

function otherArguments(...calls) {
  const [old, fresh] = calls.map((call) => Object(call.arguments));
  const names = Object.keys({ ...old, ...fresh }).filter((name) => signature({ arguments: old[name] }) !== signature({ arguments: fresh[name] }));
  const shown = (sent, name) => (name in sent ? element("code", JSON.stringify(sent[name]).slice(0, 200)) : "left out");
  return names.slice(0, 5).map((name) => ["; ", element("code", name), " was ", shown(old, name), " and is now ", shown(fresh, name)]);
}

function sideBySide(episode, reasons, earlier, run) {
  const [before, now] = [earlier, episode].map(callsOf);
  const at = [...(before.length > now.length ? before : now).keys()].find((n) => signature(before[n]) !== signature(now[n]));
  const sides = [
    [earlier, { reasons: reasonsOf(earlier), differs: before[at], label: "baseline" }],
    [episode, { reasons, differs: now[at], own: true, label: "this run" }],
  ];
  const named = (one, call) => (call ? `${text(call.name)} in turn ${turnOf(one, call.number)}` : "nothing more");
  const lastTurn = Math.min(before[at] ? turnOf(earlier, at + 1) : 1, episode.turns.length);
  const ours = now[at] ? toCall(at + 1, named(episode, now[at])) : toTurn(lastTurn, "nothing more");
  const finding =
    at === undefined
      ? "Both made the same calls, with the same arguments."
      : [`Call ${at + 1} is the first that differs: the baseline called ${named(earlier, before[at])}, and this run `, ours, before[at]?.name === now[at]?.name && otherArguments(before[at], now[at]), "."];
  const heads = [element("h3", badge(earlier.verdict), ` Baseline, run ${run}`), element("h3", badge(episode.verdict), " This run")];
  if (episode.steps) return element("section", element("div.pair", heads, [earlier, episode].map((one) => (one.steps ? stepsPart(one) : element("div")))));
  const numbers = Array.from({ length: Math.max(earlier.turns.length, episode.turns.length) }, (_, n) => n + 1);
  return element("section", element("p.finding", finding), element("div.pair", heads, numbers.map((n) => sides.map(([one, side]) => drawTurn(one, n, side)))));
}

/** `controls` go beside the facts. `earlier` is the baseline's episode of the run `against`, if one is asked for. */
function drawEpisode(episode, controls, earlier, against) {
  const reasons = reasonsOf(episode);
  const facts = element("dl.facts", episode.facts.map(([label, value]) => element("div", element("dt", label), element("dd", text(value)))));
  const top = [element("div.summary", facts, controls), why(episode, reasons)];
  if (earlier) return element("div", top, sideBySide(episode, reasons, earlier, against), verdictParts(episode));
  const story = episode.steps ? stepsPart(episode) : part("Conversation", episode.turns.map((_, n) => drawTurn(episode, n + 1, { reasons, own: true })));
  return element("div", top, element("div.columns", element("div", story), element("div", verdictParts(episode))));
}
