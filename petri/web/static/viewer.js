import { ask, byId, say, showGame, showTable } from "./page.js";

const PAUSE_MS = 400;
const slider = byId("slider");
let timer = null;
let fetching = false;

/** One request at a time, so that dragging the slider skips the steps that it has already passed. */
async function follow() {
  if (fetching) return;
  fetching = true;
  const step = slider.value;
  const answer = await ask(`api/step/${step}`);
  fetching = false;
  if (answer.refused) {
    run(false);
    return say(answer.refused, true);
  }
  showTable(answer);
  byId("status").textContent = answer.status;
  say(answer.last ? `Action ${step} of ${slider.max}. ${answer.last}` : `The start, with ${slider.max} actions to come.`);
  document.body.dataset.step = step;
  if (slider.value !== step) follow();
}

function go(steps) {
  slider.valueAsNumber += steps;
  if (slider.value === slider.max) run(false);
  follow();
}

function run(on) {
  clearInterval(timer);
  timer = on ? setInterval(go, PAUSE_MS, 1) : null;
  byId("run").textContent = on ? "Pause" : "Play";
}

slider.oninput = () => (run(false), follow());
byId("back").onclick = () => (run(false), go(-1));
byId("forward").onclick = () => (run(false), go(1));
byId("run").onclick = () => {
  if (!timer && slider.value === slider.max) go(-slider.valueAsNumber);
  run(!timer);
};

const outline = await ask("api/replay");
if (outline.refused) {
  say(outline.refused, true);
} else {
  showGame(outline);
  slider.max = outline.steps;
  slider.value = outline.first;
  follow();
}
