// The game as the server last told it, and the requests that change it or ask about it.

import { say, sentence } from "./page.js";
import { spendPress } from "./presses.js";
import { ask, clearTrouble, showTrouble } from "./requests.js";

export let state = null;

/** Sends "state" when the server has told a new one, and "stalled" when an agent's move did not come. */
export const events = new EventTarget();

let queue = Promise.resolve();
let changing = false;

function accept(next) {
  state = next;
  clearTrouble();
  events.dispatchEvent(new Event("state"));
}

export async function refresh() {
  const answer = await ask("api/state", { retry: refresh });
  if (answer) accept(answer.state);
}

function send(verb, details, retry) {
  const sent = queue.then(async () => {
    const answer = await ask(`api/${verb}`, { body: { revision: state.revision, ...details }, retry });
    if (answer?.state) accept(answer.state);
    return answer;
  });
  queue = sent.catch(() => {});
  return sent;
}

/**
 * A person's change. It waits for an agent that is thinking, and is then meant for the latest position, unless `details`
 * name a revision. One made while another is under way is dropped, since its maker has not seen the result.
 */
export async function change(verb, details = {}) {
  spendPress();
  if (changing) return;
  changing = true;
  const { revision } = state;
  const retry = () => change(verb, { revision, ...details }); // If only the answer was lost, it is not made twice.
  const answer = await send(verb, details, retry).finally(() => (changing = false));
  if (answer?.refused) say(sentence(answer.refused), true);
}

export const move = (action) => change("move", { action, revision: state.revision });

/** Let an agent take one action, or all the agents as many as they can in a moment. */
export async function letAgentsPlay(quickly) {
  const answer = await send(quickly ? "skip" : "advance", { revision: state.revision }, refresh);
  if (answer?.refused) showTrouble(answer.refused, refresh);
  if (!answer || answer.refused) events.dispatchEvent(new Event("stalled"));
}

/** Null if it failed, or if the position has changed in the meantime. */
export async function question(verb, details = {}, retry = refresh) {
  const { revision } = state;
  const answer = await ask(`api/${verb}`, { body: { revision, ...details }, retry });
  if (answer?.stale && revision === state.revision) accept(answer.state);
  return answer?.stale || revision !== state.revision ? null : answer;
}

/** Resolves when no change is under way. */
export const idle = () => queue;
