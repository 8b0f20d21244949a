// The adviser's value over a game: a line for each seat, through the starts of that seat's turns and its reward.

import { byId, element, shape, signed, swatch } from "./page.js";

const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM] = [360, 150, 26, 352, 8, 130];
const FEW_TURNS = 60;

const graph = byId("graph");
let span = 1; // The game's length in turns.

const across = (turn) => LEFT + ((RIGHT - LEFT) * turn) / span;
const down = (value) => TOP + ((BOTTOM - TOP) * (1 - value)) / 2;
const path = (points) => points.map(({ turn, value }) => `${across(turn)},${down(value)}`).join(" ");

/** `onPick` gets a number of turns played, as the pointer is clicked or dragged. */
export function showAxes(turns, onPick) {
  span = Math.max(1, turns);
  graph.setAttribute("viewBox", `0 0 ${WIDTH} ${HEIGHT}`);
  const levels = [1, 0, -1].flatMap((value) => [
    shape("line", { x1: LEFT, x2: RIGHT, y1: down(value), y2: down(value), class: "level" }),
    shape("text", { x: LEFT - 5, y: down(value) + 4, "text-anchor": "end" }, value > 0 ? "+1" : value),
  ]);
  graph.replaceChildren(
    ...levels,
    shape("text", { x: LEFT, y: HEIGHT - 4 }, "start"),
    shape("text", { x: RIGHT, y: HEIGHT - 4, "text-anchor": "end" }, `turn ${turns}`),
    shape("line", { id: "now", y1: TOP, y2: BOTTOM }),
    shape("g", { id: "lines" }),
  );
  const pick = (event) => {
    const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(graph.getScreenCTM().inverse());
    onPick(Math.min(turns, Math.max(0, Math.round((span * (x - LEFT)) / (RIGHT - LEFT)))));
  };
  graph.onclick = pick;
  graph.onpointermove = (event) => event.buttons && pick(event);
}

export function markMoment(turn) {
  for (const end of ["x1", "x2"]) byId("now").setAttribute(end, across(turn));
}

/** The two neighbouring points between which the value fell most, if it ever fell by enough to be written. */
function largestFall(points) {
  const pairs = points.slice(1).map((to, index) => [points[index], to]);
  const fall = ([from, to]) => from.value - to.value;
  return pairs.reduce((most, pair) => (fall(pair) > (most ? fall(most) : 0.01) ? pair : most), null);
}

/** `values` are the mover's at the start of each turn, as far as they are known. */
export function showValues({ seats, turns, rewards }, values, onPick) {
  const done = values.length === turns.length;
  const lines = seats.map(() => []);
  values.forEach((value, turn) => value !== null && lines[turns[turn].seat].push({ turn, value }));
  const ends = lines.map((points, seat) => (done && rewards && points.length ? [{ turn: turns.length, value: rewards[seat] }] : []));
  // A seat that ran out of actions has a long way to its reward, which tells nothing of where the game was lost.
  const playedToEnd = (points) => points.at(-1)?.turn >= turns.length - seats.length;
  const falls = lines.map((points, seat) => done && largestFall(playedToEnd(points) ? [...points, ...ends[seat]] : points));

  const drawn = (points, seat) => {
    const { colour } = seats[seat];
    const dot = ({ turn, value }) => shape("circle", { cx: across(turn), cy: down(value), r: 2, fill: colour });
    return [
      shape("polyline", { points: path(points), stroke: colour, class: "value" }),
      shape("polyline", { points: path([...points.slice(-1), ...ends[seat]]), stroke: colour, class: "reward" }),
      ...(falls[seat] ? [shape("polyline", { points: path(falls[seat]), stroke: colour, class: "fall" })] : []),
      ...[...(turns.length <= FEW_TURNS ? points : []), ...ends[seat]].map(dot),
    ];
  };
  byId("lines").replaceChildren(...lines.flatMap(drawn));

  const row = (fall, seat) => {
    if (!fall) return [];
    const [[from, to], { name, colour }] = [fall, seats[seat]];
    const when = to.turn === from.turn + 1 ? `turn ${to.turn}` : `turns ${from.turn + 1} to ${to.turn}`;
    const words = `${name}, ${when}: ${signed(from.value)} to ${signed(to.value)}`;
    return [element("li", {}, element("button", { onclick: () => onPick(from.turn) }, swatch(colour), words))];
  };
  byId("falls").replaceChildren(...falls.flatMap(row));
}
