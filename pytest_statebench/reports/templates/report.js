// The grid, its filters and the dialog, all drawn from the address.

const MARKS = { pass: "✓", fail: "✕", void: "!", unscored: "?" };
const NO_PICK = { domain: "", type: "", cause: "" };
const SCROLL_KEYS = ["ArrowUp", "ArrowDown", "PageUp", "PageDown", "Home", "End"];
const TASKS_AT_A_TIME = 300;

const [dialog, pane, search, verdictBox] = ["dialog", "#episode", "input[type=search]", "#verdict"].map(find);
const domains = readIndex();
const episodes = domains.flatMap((domain) => domain.episodes);
const byAddress = new Map(episodes.map((episode) => [episode.address, episode]));
let words = null;
let matching = [];
let drawn = {};
let latest = 0;

function readIndex() {
  const [packs, sections, seen] = [findAll("#tasks script").values(), findAll(".domain"), new Map()];
  return JSON.parse(find("#index").textContent).map(({ name, runs, tasks, causes }, position) => {
    // A report may hold one domain twice, as played by two agents.
    seen.set(name, (seen.get(name) ?? 0) + 1);
    const key = seen.get(name) > 1 ? `${name}~${seen.get(name)}` : name;
    const domain = { key, runs, section: sections[position], limit: TASKS_AT_A_TIME };
    const labels = causes.map(([kind, detail]) => [kind, `${kind}: ${detail}`]);
    domain.tasks = tasks.map(([id, type, played]) => {
      const task = { id, type, domain, pack: packs.next().value };
      task.episodes = played.map(([run, verdict, found]) => ({ task, run, verdict, address: `${key}/${id}/${run}`, causes: [...new Set(found.flatMap((n) => labels[n]))] }));
      return task;
    });
    return set(domain, { episodes: domain.tasks.flatMap((task) => task.episodes) });
  });
}

async function readWords() {
  const texts = (await Promise.all(findAll("#words script").map(unpack))).flat();
  episodes.forEach((one, n) => set(one, { words: texts[n], names: [one.address, one.task.type, ...one.causes].join(" ").toLowerCase() }));
}

function go(changes, how = "pushState") {
  if (address(changes) !== address({})) history[how](null, "", address(changes));
  return draw();
}

async function draw() {
  const [state, mine] = [current(), ++latest];
  document.body.ariaBusy = true;
  if (search.value !== state.q) search.value = state.q;
  verdictBox.value = state.verdict;
  const episode = byAddress.get(state.episode);
  if (state.q) await (words ??= readWords());
  const pack = episode && (drawn.episode?.task === episode.task ? drawn.pack : await unpackTask(episode.task));
  if (mine !== latest) return;

  const [filter, view] = [address(NO_EPISODE), address(NO_PLACE)];
  if (filter !== drawn.filter) applyFilter(state);
  set(find("#problem"), { hidden: !state.episode || Boolean(episode), textContent: `This report has no episode ${state.episode}.` });
  if (episode && view !== drawn.view) open(episode, pack, state);
  if (episode) showPlace(state);
  else if (drawn.episode) close(drawn.episode);
  else if (state.episode) find("#problem").scrollIntoView({ block: "center" });
  drawn = { filter, view, episode, pack };
  document.body.ariaBusy = false;
}

async function unpackTask(task) {
  const pack = await unpack(task.pack);
  for (const call of [pack.runs, pack.baseline].flatMap(Object.values).flatMap(callsOf)) call.result = pack.results[call.result];
  return pack;
}

function applyFilter(state) {
  const terms = termsOf(state.q);
  const found = (one) => (!state.verdict || one.verdict === state.verdict) && terms.every((term) => one.names.includes(term) || one.words.includes(term));
  const picked = ({ task, causes }) =>
    (!state.domain || task.domain.key === state.domain) && (!state.type || task.type === state.type) && (!state.cause || causes.includes(state.cause));
  for (const domain of domains) {
    // A cause's count is what a click on it would show.
    const counts = new Map();
    for (const one of domain.episodes) {
      const isFound = found(one);
      one.matches = isFound && picked(one);
      if (isFound) for (const cause of one.causes) counts.set(cause, (counts.get(cause) ?? 0) + 1);
    }
    for (const button of findAll(".pick", domain.section)) {
      const { cause, type } = button.dataset;
      button.ariaPressed = (!state.domain || state.domain === domain.key) && (cause === state.cause || type === state.type);
      if (!cause) continue;
      button.querySelector(".count").textContent = counts.get(cause) ?? 0;
      button.classList.toggle("empty", !counts.has(cause));
    }
  }
  matching = episodes.filter((one) => one.matches);
  const pick = [state.domain, state.type, state.cause].filter(Boolean).join(" · ");
  const filtered = Boolean(pick || state.q || state.verdict);
  set(find("#picked"), { hidden: !pick, textContent: pick, title: pick });
  find("#clear").hidden = !filtered;
  find("#first").hidden = !matching.some((one) => one.verdict === "fail");
  find("[role=status]").textContent = filtered ? `${matching.length} of ${episodes.length} match` : "a square is one run: open it to see why";
  find("#grids").replaceChildren(...domains.map((domain) => drawGrid(domain, state)));
}

/** The run of a task that a reader would want to see first. */
function worst(task) {
  const shown = task.episodes.filter((one) => one.matches);
  const runs = shown.length ? shown : task.episodes;
  return runs.find((one) => one.verdict === "fail") ?? runs.find((one) => one.verdict !== "pass") ?? runs[0];
}

function cells(task, base) {
  return [...new Set([...task.domain.runs, ...task.episodes.map((one) => one.run)])].map((run) => {
    const one = task.episodes.find((episode) => episode.run === run);
    if (!one) return set(element("span.cell"), { role: "img", title: `run ${run}: never ran` });
    const cell = element(`a.cell.${one.verdict}${one.matches ? "" : ".dimmed"}`, MARKS[one.verdict]);
    const title = [`run ${run}: ${one.verdict}`, ...one.causes.filter((cause) => cause.includes(": "))].join("\n");
    return set(cell, { href: address({ episode: one.address }, base), title, ariaLabel: `${task.id}, run ${run}: ${one.verdict}` });
  });
}

function drawGrid(domain, state) {
  const base = { ...state, ...NO_EPISODE };
  const tasks = domain.tasks.filter((task) => task.episodes.some((one) => one.matches));
  const line = (task) => {
    const name = set(element("a.name", task.id), { href: address({ episode: worst(task).address }, base), title: `${task.id} (${task.type})` });
    return (task.line = element("li", element("span.runs", cells(task, base)), name));
  };
  const hidden = tasks.length - domain.limit;
  const more = hidden > 0 && element("button.more", `Show more: ${hidden} tasks are left`);
  const node = element("div", domains.length > 1 && tasks.length && element("h3", domain.key), element("ul.grid", tasks.slice(0, domain.limit).map(line)), more);
  if (more) {
    more.onclick = () => {
      domain.limit *= 2;
      node.replaceWith(drawGrid(domain, current()));
    };
  }
  return node;
}

/** The baseline's run to hold an episode against: one that went the other way, if there is one. */
function counterpart(episode, baseline) {
  const runs = [episode.run, ...Object.keys(baseline)].filter((run) => baseline[run]);
  return runs.find((run) => isJudged(baseline[run]) && baseline[run].verdict !== episode.verdict) ?? runs[0];
}

function open(episode, { runs, baseline }, state) {
  const { task, run, verdict } = episode;
  const against = state.against && (Object.hasOwn(baseline, state.against) ? state.against : counterpart(episode, baseline));
  const siblings = element("span.runs", element("span.quiet", "Runs"), cells(task, { ...state, ...NO_PLACE }));
  findAll("a", siblings).forEach((cell, n) => set(cell, { textContent: task.episodes[n].run, ariaCurrent: task.episodes[n] === episode || null }));
  const choices = Object.entries(baseline).map(([number, one]) => new Option(`Beside the baseline's run ${number} (${one.verdict})`, number));
  const compare = choices.length && set(element("select", new Option("Compare with the baseline…", ""), choices), { id: "against", ariaLabel: "Compare with the baseline" });
  if (compare) set(compare, { value: against || "", onchange: () => go({ against: compare.value, ...NO_PLACE }) });
  if (compare && against) compare.options[0].text = "This run alone";

  const name = `${task.id}, run ${run}`;
  set(find("#episode-title"), { title: name }).replaceChildren(badge(verdict), " ", name, domains.length > 1 ? element("span.quiet", task.domain.key) : "");
  pane.replaceChildren(drawEpisode(runs[run], [compare, task.episodes.length > 1 && siblings], baseline[against], against));
  find("#position").textContent = episode.matches ? `${matching.indexOf(episode) + 1} of ${matching.length}` : "";
  for (const button of findAll("[data-step]")) button.disabled = !neighbour(episode, Number(button.dataset.step));
  if (!dialog.open) dialog.showModal();
  if (!document.activeElement.matches("dialog header :enabled")) pane.focus();
  pane.scrollTop = 0;
}

function showPlace({ turn, call }) {
  for (const node of findAll(".target")) node.classList.remove("target");
  const target = document.getElementById(call ? `call-${call}` : `turn-${turn}`);
  if (!target) return pane.scrollTo(0, 0);
  target.classList.add("target");
  if (call) target.open = true;
  target.scrollIntoView();
}

function close({ task }) {
  dialog.close();
  if (task.line?.contains(document.activeElement) || document.activeElement.matches(".grid a")) task.line?.querySelector(".name").focus();
}

function neighbour(episode, step) {
  const at = episodes.indexOf(episode);
  return step > 0 ? episodes.find((one, n) => n > at && one.matches) : episodes.findLast((one, n) => n < at && one.matches);
}

function move(step) {
  const next = neighbour(byAddress.get(current().episode), step);
  if (next) go({ episode: next.address, against: current().against && "any", ...NO_PLACE });
}

/** A task that got worse opens at a failure, and one that got better at a pass. */
function linkFlips(domain) {
  const byId = new Map(domain.tasks.map((task) => [task.id, task]));
  for (const row of findAll("tr[data-task]", domain.section)) {
    const task = byId.get(row.dataset.task);
    if (!task) continue;
    const wanted = row.lastElementChild.textContent.startsWith("+") ? "pass" : "fail";
    const place = { ...NO_EPISODE, episode: (task.episodes.find((one) => one.verdict === wanted) ?? task.episodes[0]).address, against: "any" };
    row.firstElementChild.replaceChildren(link("a", place, task.id));
    row.onclick = (event) => {
      if (isModified(event)) return;
      event.preventDefault();
      go(place);
    };
  }
}

const isModified = (event) => event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;

for (const domain of domains) {
  linkFlips(domain);
  domain.section.addEventListener("click", async ({ target }) => {
    const button = target.closest(".pick");
    if (!button) return;
    if (button.ariaPressed === "true") return go(NO_PICK);
    await go({ ...NO_PICK, ...button.dataset, domain: domains.length > 1 ? domain.key : "" });
    find("#episodes").scrollIntoView({ block: "nearest" });
  });
}

// A search is one step of the history, however many keys it took.
search.oninput = () => go({ q: search.value }, current().q && search.value ? "replaceState" : "pushState");
search.onfocus = () => (words ??= readWords());
verdictBox.onchange = () => go({ verdict: verdictBox.value });
find("#clear").onclick = () => go({ ...NO_PICK, q: "", verdict: "" });
find("#close").onclick = () => go(NO_EPISODE);
find("#first").onclick = () => go({ ...NO_EPISODE, verdict: "fail", episode: matching.find((one) => one.verdict === "fail").address });
for (const button of findAll("[data-step]")) button.onclick = () => move(Number(button.dataset.step));
for (const button of findAll("[data-jump]")) button.onclick = () => document.getElementById(button.dataset.jump).scrollIntoView();

// A drag that ends outside the dialog is a click on it too, so the press must have begun there.
let pressedOutside = false;
dialog.onpointerdown = ({ target }) => {
  pressedOutside = target === dialog;
};
dialog.onclick = ({ target }) => {
  if (target === dialog && pressedOutside) go(NO_EPISODE);
  // The address does not change, but the reader may have scrolled away.
  else if (target.closest("a")?.hash === location.hash) showPlace(current());
};
dialog.onclose = () => {
  if (!dialog.open && drawn.episode) go(NO_EPISODE);
};

addEventListener("keydown", (event) => {
  if (isModified(event) || event.target.matches("input, select")) return;
  if (!dialog.open) {
    if (event.key !== "/") return;
    event.preventDefault();
    search.focus();
  } else if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    move(event.key === "ArrowLeft" ? -1 : 1);
  } else if (!pane.contains(event.target) && (SCROLL_KEYS.includes(event.key) || (event.key === " " && !event.target.matches("button")))) {
    pane.focus();
  }
});
addEventListener("hashchange", draw);
draw().then(() => {
  const { episode, ...filter } = current();
  if (!episode && Object.values(filter).some(Boolean)) find("#episodes").scrollIntoView();
});
