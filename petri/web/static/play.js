// The page of `petri play`. The server holds the game and decides what may be seen; no script knows a rule of any game.

import { board } from "./board.js";
import { cancel, hint, offer, refreshOverlay } from "./choosing.js";
import { change, events, idle, letAgentsPlay, question, refresh, state } from "./game.js";
import { bringBoardIntoView, markTurn, showMoves, told } from "./moves.js";
import { byId, element, hasModifier, showGame, showTable } from "./page.js";
import { lastY } from "./presses.js";
import { ask } from "./requests.js";

const AGENT_PAUSE_MS = 450;

let agentTimer = null;
let wanted = null; // The earlier turn that was clicked. The agents wait while there is one.
let skipping = false;

const isOn = (id) => byId(id).getAttribute("aria-pressed") === "true";
const peopleAreOut = () => state.people.length > 0 && state.people.every((seat) => state.seats[seat].out);
const waitingFor = (words) => (peopleAreOut() ? `You have no actions left. ${words}` : words);
const button = (label, onclick) => element("button", { className: "at-once", onclick }, label);
const account = (turn) => told(state.seats[turn.seat], turn.words);

// The present position

function showPresent() {
  const [seat, focus] = [state.seats[state.mover], document.activeElement];
  skipping &&= peopleAreOut();
  showTable(state, state.waiting === "person" && state.people.length === 1 ? `Your move, ${seat.name}` : state.status);
  if (seat) document.body.style.setProperty("--seat", seat.colour);
  byId("prompt").textContent = prompt(seat);
  const skip = () => ((skipping = true), showPresent());
  const news = state.turns.filter(({ first }) => first >= state.news).map(account);
  offer(state.controls, news.join("\n"), peopleAreOut() && !skipping ? [button("Skip to the end", skip)] : []);
  markTurn(state.turns.length - 1);
  byId("undo").disabled = !state.can_undo;
  byId("save").disabled = !state.can_save;
  byId("save").title = state.can_save ? "" : "The replay tells what is hidden, so it is offered at the end.";
  showHandover(seat);
  if (state.waiting !== "handover" && (!focus.isConnected || focus.closest("#handover"))) board.focus({ preventScroll: true });
  Object.assign(document.body.dataset, { revision: state.revision, waiting: state.waiting ?? "nobody" });

  clearTimeout(agentTimer);
  const quickly = skipping || isOn("quick");
  if (state.waiting === "agent") agentTimer = setTimeout(letAgentsPlay, quickly ? 0 : AGENT_PAUSE_MS, quickly);
}

function prompt(seat) {
  if (state.waiting !== "agent") return state.ending ?? state.controls?.prompt ?? "";
  return waitingFor(skipping ? "Skipping to the end…" : `${seat.player} is thinking…`);
}

/** Its button neither has the focus nor lies where the last press was, so no second press can fall on it. */
function showHandover(seat) {
  const handover = byId("handover");
  handover.hidden = state.waiting !== "handover";
  if (handover.hidden) return;
  const { top, height } = board.getBoundingClientRect();
  handover.classList.toggle("low", lastY < top + height / 2);
  byId("handover-text").textContent = `Pass the screen to ${seat.name}.`;
  byId("reveal").textContent = `I am ${seat.name}`;
  handover.focus({ preventScroll: true });
}

function show() {
  if (!document.body.dataset.revision) showGame(state);
  showMoves(state.turns, state.seats, look);
  wanted = null;
  showPresent();
}

function stall() {
  clearTimeout(agentTimer);
  if (state.waiting === "agent") byId("prompt").textContent = waitingFor(`${state.seats[state.mover].player} has not moved.`);
}

// An earlier turn

async function look(index) {
  bringBoardIntoView();
  if (index === state.turns.length - 1) return show();
  await idle(); // An agent's move may be on its way.
  const turn = state.turns[(wanted = index)];
  if (!turn) return;
  clearTimeout(agentTimer);
  const moment = await question("look", { step: turn.stop });
  if (!moment || wanted !== index) return;
  showTable({ ...moment, mover: turn.seat }, `Turn ${index + 1} of ${state.turns.length}`);
  byId("prompt").textContent = "This is the board after an earlier turn. The game waits.";
  byId("handover").hidden = true;
  offer(null, account(turn), [button("Back to the game", show)]);
  markTurn(index);
}

// The buttons and their keys

function toggle(id, then) {
  byId(id).setAttribute("aria-pressed", sessionStorage.getItem(id) === "true");
  byId(id).onclick = () => {
    sessionStorage.setItem(id, !isOn(id));
    byId(id).setAttribute("aria-pressed", !isOn(id));
    then?.();
  };
}

function restart(rotate) {
  if (state.waiting && state.can_undo && !confirm("Abandon this game?")) return;
  change("restart", { rotate });
  scrollTo(0, 0);
}

async function save() {
  const read = async (response) => [await response.blob(), response.headers.get("Content-Disposition")];
  const answer = await ask("replay.json", { retry: save, read });
  if (!answer) return byId("trouble-text").prepend("The replay was not saved. ");
  element("a", { href: URL.createObjectURL(answer[0]), download: answer[1].match(/filename="?([^";]+)/)[1] }).click();
}

function listen() {
  toggle("overlay", refreshOverlay);
  toggle("quick");
  byId("undo").onclick = () => change("undo");
  byId("hint").onclick = hint;
  byId("save").onclick = save;
  byId("reveal").onclick = () => change("reveal", { revision: state.revision });
  byId("restart").onclick = () => restart(false);
  byId("rotate").onclick = () => restart(true);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") return wanted === null ? cancel() : show();
    if (hasModifier(event) || event.target === byId("legal")) return;
    byId({ u: "undo", h: "hint", o: "overlay" }[event.key.toLowerCase()])?.click();
  });
}

events.addEventListener("state", listen, { once: true });
events.addEventListener("state", show);
events.addEventListener("stalled", stall);
refresh();
