// One gesture does one thing. What a press has changed lies under the same finger or key a moment later, so the second
// half of a double click, tap or Enter would make another move, or show the next person's hand.

const DOUBLE_MS = 500;
const SAME_PLACE_PX = 32;

let latest = null;
let spent = null; // The latest press, if it changed something.

export let byTouch = false;
export let lastY = 0; // Of the latest click or tap, in the window.

/** Say that the press being handled changes something. One on a button always does. */
export function spendPress() {
  spent = latest;
}

function isRepeat(event) {
  if (event.repeat) return event.key === "Enter" || event.key.length === 1;
  if (!spent || event.key !== spent.key) return false;
  const soon = event.timeStamp - spent.timeStamp < DOUBLE_MS;
  if (event.type === "keydown") return soon;
  const near = Math.hypot(event.clientX - spent.clientX, event.clientY - spent.clientY) < SAME_PLACE_PX;
  return near && (soon || (event.detail > 1 && !byTouch)); // A mouse's owner may have set a slower double click.
}

function guard(event) {
  if (event.type === "click" && !event.detail) return spendPress(); // A key pressed the button.
  if (isRepeat(event)) {
    event.preventDefault();
    return event.stopPropagation();
  }
  if (event.type === "click") lastY = event.clientY;
  else byTouch = false;
  latest = event;
  spent = event.type === "click" && event.target.closest("button") && !event.target.closest("#log") ? event : null;
}

for (const type of ["click", "keydown"]) document.addEventListener(type, guard, { capture: true });
document.addEventListener("pointerdown", (event) => (byTouch = event.pointerType === "touch"));
