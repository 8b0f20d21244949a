// The server holds the game and decides what may be seen. This page knows no rule of any game.

import { ask, byId, element, parseSvg, say, showGame, showTable, swatch } from "./page.js";

const AGENT_PAUSE_MS = 450;
const REACH = 1.45; // In radii: enough to leave no gap between the targets of a square lattice.
const MANY_TARGETS = 60;
const LISTED_MOVES = 5;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const board = byId("board");
let state = null;
let legal = new Map(); // Each legal action's name.
let tool = null;
let cursor = null; // The action that is being previewed.
let advice = null;
let lastPoint = null;
let byTouch = false;
let agentTimer = null;
let changes = Promise.resolve();

const isOn = (id) => byId(id).getAttribute("aria-pressed") === "true";
const legalTargets = (of) => of?.targets.filter(({ action }) => legal.has(action)) ?? [];
const percent = (share) => (share > 0 && share < 0.005 ? "<1%" : `${Math.round(100 * share)}%`);
const sentence = (text) => text.replace(/(?<![.?])$/, ".");

// Talking to the server

/** Changes wait for each other. A move is meant for the position in which it was chosen, and others for the latest. */
function change(verb, details = {}) {
  changes = changes.then(async () => {
    const answer = await ask(`api/${verb}`, { revision: state.revision, ...details });
    if (answer.state) show(answer.state);
    if (answer.refused) say(sentence(answer.refused), true);
  });
}

const move = (action) => change("move", { action, revision: state.revision });

/** Null if the position has changed in the meantime. */
async function question(verb, details = {}) {
  const { revision } = state;
  const answer = await ask(`api/${verb}`, { revision, ...details });
  if (answer.stale && revision === state.revision) show(answer.state);
  return answer.stale || revision !== state.revision ? null : answer;
}

async function fetchAdvice() {
  if (advice || !state.controls) return advice;
  const answer = await question("advice");
  if (answer?.refused) say(sentence(answer.refused), true);
  return answer && !answer.refused ? (advice = answer) : null;
}

// Showing the game

function show(next) {
  const before = state;
  state = next;
  legal = new Map(state.controls?.legal.map(({ action, name }) => [action, name]));
  advice = cursor = null;
  const tools = state.controls?.tools ?? [];
  const playable = tools.filter((each) => legalTargets(each).length);
  tool = playable[0] ?? tools[0] ?? null;

  const focus = document.activeElement;
  if (!before) showGame(state);
  showTable(state);
  showTurn();
  showLists();
  showChoices();
  if (state.waiting === "handover") byId("reveal").focus({ preventScroll: true });
  else if (focus !== document.body && (!focus.isConnected || focus.id === "reveal")) board.focus({ preventScroll: true });
  Object.assign(document.body.dataset, { revision: state.revision, waiting: state.waiting ?? "nobody" });

  clearTimeout(agentTimer);
  if (state.waiting === "agent") {
    agentTimer = setTimeout(change, isOn("quick") ? 0 : AGENT_PAUSE_MS, "advance", { revision: state.revision });
  }
  showOverlay();
}

function showTurn() {
  const seat = state.seats[state.mover];
  const alone = state.seats.filter(({ player }) => player === "human").length === 1;
  const status = state.waiting === "person" && alone ? `Your move, ${seat.name}` : state.status;
  byId("status").replaceChildren(...(seat ? [swatch(seat.colour)] : []), status);
  const prompts = { person: state.controls?.prompt, agent: `${seat?.player} is thinking…`, handover: "" };
  byId("prompt").textContent = state.waiting ? prompts[state.waiting] : "The game is over.";
  if (seat) board.style.setProperty("--seat", seat.colour);
  sayLastMove();

  byId("handover").hidden = state.waiting !== "handover";
  byId("handover-text").textContent = `Pass the screen to ${seat?.name}.`;
  byId("reveal").textContent = `I am ${seat?.name}`;
  byId("undo").disabled = !state.can_undo;
  byId("hint").disabled = !state.controls;
  byId("save").disabled = !state.can_save;
  byId("save").title = state.can_save ? "" : "The replay tells what is hidden, so it is offered at the end.";
}

function sayLastMove() {
  const last = state.log.at(-1);
  say(last ? `Last move, by ${state.seats[last.seat].name}: ${last.name}` : "");
}

function showLists() {
  byId("legal").replaceChildren(...[...legal].map(([value, name]) => element("option", { value }, name)));
  if (state.controls && !tool) byId("by-name").open = true;
  const entry = ({ number, seat, name }) =>
    element("li", { value: number }, swatch(state.seats[seat].colour), `${state.seats[seat].name}: ${name}`);
  byId("log").replaceChildren(...state.log.map(entry).reverse());
}

function showChoices() {
  const { tools = [], buttons = [] } = state.controls ?? {};
  const forTool = (each) => {
    const className = legalTargets(each).length ? "" : "unplayable";
    return element("button", { className, onclick: () => pick(each) }, each.name);
  };
  const forAction = ({ action, name }) => {
    const made = element("button", { className: "at-once", onclick: () => move(action) }, name);
    made.dataset.action = action;
    return made;
  };
  byId("choices").replaceChildren(...tools.map(forTool), ...buttons.map(forAction));
  showTargets();
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

/** Replace one of the layers over the picture. They keep their order. */
function setLayer(name, shapes) {
  if (!byId("targets")) board.firstChild.append(...["heat", "targets", "preview", "shares"].map((id) => shape("g", { id })));
  byId(name).replaceChildren(...shapes);
}

function showTargets() {
  const tools = state.controls?.tools ?? [];
  tools.forEach((each, index) => byId("choices").children[index].setAttribute("aria-pressed", each === tool));
  const handle = (owner) => (points) => {
    const made = shape("polygon", { points: points.join(" "), class: owner === tool ? "handle chosen" : "handle" });
    made.onclick = (event) => (event.stopPropagation(), pick(owner));
    return made;
  };
  const targets = legalTargets(tool);
  const kind = tool?.on_pieces ? "ring" : targets.length > MANY_TARGETS ? "many" : "dot";
  const r = tool && { ring: 1.24, many: 0.2, dot: 0.3 }[kind] * tool.radius;
  const target = ({ action, x, y }) => shape("circle", { cx: x, cy: y, r, class: `target ${kind}`, "data-action": action });
  setLayer("targets", [...tools.flatMap((each) => each.handles.map(handle(each))), ...targets.map(target)]);
}

async function showOverlay() {
  const on = isOn("overlay");
  byId("advice").hidden = !on;
  paintAdvice(on ? advice : null);
  if (on && !advice && (await fetchAdvice()) && isOn("overlay")) paintAdvice(advice);
}

function paintAdvice(shown) {
  const { tools = [], buttons = [] } = state.controls ?? {};
  const moves = shown?.moves ?? [];
  const shares = new Map(moves.map(({ action, probability }) => [action, probability]));
  const total = (targets) => targets.reduce((sum, { action }) => sum + (shares.get(action) ?? 0), 0);
  [...tools.map(({ targets }) => targets), ...buttons.map((button) => [button])].forEach((targets, index) => {
    const button = byId("choices").children[index];
    button.querySelector("small")?.remove();
    if (shown) button.append(element("small", {}, percent(total(targets))));
  });

  const rated = legalTargets(tool).filter(({ action }) => shares.has(action));
  const listed = moves.slice(0, LISTED_MOVES);
  const heat = ({ action, x, y }) => {
    const opacity = 0.6 * Math.sqrt(shares.get(action) / moves[0].probability);
    return shape("circle", { cx: x, cy: y, r: tool.radius, opacity, class: "heat" });
  };
  const label = ({ action, x, y }) =>
    shape("text", { x, y: y - 0.45 * tool.radius, class: "share" }, percent(shares.get(action)));
  setLayer("heat", rated.map(heat));
  setLayer("shares", rated.filter(({ action }) => listed.some((each) => each.action === action)).map(label));

  const row = ({ action, probability }) => {
    const made = element("li", {}, element("span", {}, legal.get(action)), element("span", {}, percent(probability)));
    made.style.setProperty("--share", `${100 * probability}%`);
    return made;
  };
  byId("likeliest").replaceChildren(...listed.map(row));
  let [value, source] = [state.controls ? `Asking ${state.adviser}…` : "The overlay shows on your own moves.", ""];
  if (shown) {
    const signed = `${shown.value >= 0 ? "+" : ""}${shown.value?.toFixed(2)}`;
    value = shown.value === null ? "This agent gives no value." : `Value for you: ${signed} (a win is +1)`;
    source = `What ${state.adviser} would play here${shown.samples ? `, counted over ${shown.samples} tries` : ""}.`;
  }
  byId("value").textContent = value;
  byId("advice-source").textContent = source;
}

// Choosing a move

function pick(chosen) {
  tool = chosen;
  point(null);
  showTargets();
  showOverlay();
  if (!legalTargets(tool).length) say(`${tool.name} has no legal move. Point at the board to see why.`);
}

async function point(action, prefix = "") {
  if (action === cursor && !prefix) return;
  cursor = action;
  board.classList.toggle("pointing", legal.has(action));
  setLayer("preview", []);
  if (action === null) return sayLastMove();
  const answer = await question("preview", { action });
  if (!answer || action !== cursor) return;
  setLayer("preview", answer.svg ? [parseSvg(answer.svg)] : []);
  const again = byTouch && tool?.targets.some((target) => target.action === action) ? " Tap again to play." : "";
  say(answer.refused ? sentence(answer.refused) : prefix + sentence(answer.words) + again, Boolean(answer.refused));
}

/** Preview an action with whichever tool it belongs to. */
function pointAnywhere(action, prefix) {
  const owner = state.controls.tools.find(({ targets }) => targets.some((target) => target.action === action));
  if (owner && owner !== tool) pick(owner);
  point(action, prefix);
  return owner;
}

async function hint() {
  if (!state.controls) return;
  say(`Asking ${state.adviser}…`);
  const action = (await fetchAdvice())?.moves[0].action;
  if (action === undefined) return;
  byId("legal").value = action;
  const place = pointAnywhere(action, "Hint: ") ? board : byId("choices").querySelector(`[data-action="${action}"]`);
  (place ?? byId("play-named")).focus();
}

function nearest(targets, cost) {
  return targets.reduce((best, each) => (cost(each) < (best ? cost(best) : Infinity) ? each : best), null);
}

function actionAt(event) {
  if (!tool) return null;
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(board.firstChild.getScreenCTM().inverse());
  const distance = ({ x, y }) => Math.hypot(x - at.x, y - at.y);
  const target = nearest(tool.targets, distance);
  return target && distance(target) <= REACH * tool.radius ? target.action : null;
}

/** To the nearest legal target that lies that way. Any step counts, so that every target can be reached. */
function stepCursor([dx, dy]) {
  const targets = legalTargets(tool);
  const from = tool?.targets.find(({ action }) => action === cursor);
  const start = from ?? lastPoint ?? { x: 0, y: 0 };
  const cost = ({ x, y }) => {
    const along = (x - start.x) * dx + (y - start.y) * dy;
    const aside = Math.abs((x - start.x) * dy - (y - start.y) * dx);
    return !from ? Math.hypot(along, aside) : along > 0.01 ? along + 2 * aside : Infinity;
  };
  const target = nearest(targets, cost);
  if (!target) return;
  lastPoint = target;
  point(target.action);
}

/** The second half of a double click, or a key held down, would make another move or show the next person's hand. */
function ignoreRepeats(event) {
  const repeated = event.type === "click" ? event.detail > 1 && !byTouch : event.repeat && !(event.key in ARROWS);
  if (!repeated || !event.target.closest("#table, .at-once")) return;
  event.preventDefault();
  event.stopPropagation();
}

for (const type of ["click", "keydown"]) document.addEventListener(type, ignoreRepeats, { capture: true });
document.addEventListener("pointerdown", (event) => (byTouch = event.pointerType === "touch"));
board.onpointermove = (event) => event.pointerType !== "touch" && state?.controls && point(actionAt(event));
board.onpointerleave = (event) => event.pointerType !== "touch" && state?.controls && point(null);
board.onclick = (event) => {
  if (!tool) return;
  const action = actionAt(event);
  if (action === null) say(`${tool.name} cannot be played there. The legal moves are marked.`, true);
  else if (byTouch && action !== cursor) point(action);
  else move(action);
};
board.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  byTouch = false;
  if (event.key in ARROWS) stepCursor(ARROWS[event.key]);
  else if (event.key !== "Enter" && event.key !== " ") return;
  else if (cursor !== null) move(cursor);
  event.preventDefault();
};
document.onkeydown = (event) => {
  if (event.altKey || event.ctrlKey || event.metaKey || event.target === byId("legal")) return;
  const button = { u: "undo", h: "hint", o: "overlay" }[event.key.toLowerCase()];
  if (button) byId(button).click();
  const chosen = /^[1-9]$/.test(event.key) && byId("choices").children[event.key - 1];
  if (!chosen) return;
  if (chosen.dataset.action) return chosen.focus(); // It would play at once, so Enter must confirm it.
  chosen.click();
  board.focus({ preventScroll: true });
};

// The buttons

function toggle(id, then) {
  byId(id).setAttribute("aria-pressed", sessionStorage.getItem(id) === "true");
  byId(id).onclick = () => {
    sessionStorage.setItem(id, !isOn(id));
    byId(id).setAttribute("aria-pressed", !isOn(id));
    then?.();
  };
}

function restart(rotate) {
  if (!state.waiting || !state.can_undo || confirm("Abandon this game?")) change("restart", { rotate });
}

toggle("overlay", showOverlay);
toggle("quick");
byId("undo").onclick = () => change("undo");
byId("hint").onclick = hint;
byId("save").onclick = () => element("a", { href: "replay.json", download: "" }).click();
byId("reveal").onclick = () => change("reveal", { revision: state.revision });
byId("restart").onclick = () => restart(false);
byId("rotate").onclick = () => restart(true);
byId("legal").onchange = () => pointAnywhere(Number(byId("legal").value));
byId("play-named").onclick = () => legal.size && move(Number(byId("legal").value));

const first = await ask("api/state");
if (first.state) show(first.state);
else say(first.refused, true);
