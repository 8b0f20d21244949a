// The layers over the game's picture, and which target a pointer or an arrow key means.

import { byId, shape } from "./page.js";

const LAYERS = ["heat", "targets", "hinted", "preview", "shares"];
const REACH = 1.45; // In radii: enough to leave no gap between the targets of a square lattice.

export const board = byId("board");

/** Replace one of the layers. They keep their order. */
export function setLayer(name, shapes) {
  if (!byId(name)) board.firstChild.append(...LAYERS.map((id) => shape("g", { id })));
  byId(name).replaceChildren(...shapes);
}

function nearest(targets, cost) {
  return targets.reduce((best, each) => (cost(each) < (best ? cost(best) : Infinity) ? each : best), null);
}

export function actionAt(event, tool) {
  if (!tool) return null;
  const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(board.firstChild.getScreenCTM().inverse());
  const distance = ({ x, y }) => Math.hypot(x - at.x, y - at.y);
  const target = nearest(tool.targets, distance);
  return target && distance(target) <= REACH * tool.radius ? target.action : null;
}

export const targetNear = (targets, start) => nearest(targets, ({ x, y }) => Math.hypot(x - start.x, y - start.y));

/** The nearest target that lies that way. Any step counts, so that every target can be reached. */
export function targetToward(targets, start, [dx, dy]) {
  return nearest(targets, ({ x, y }) => {
    const along = (x - start.x) * dx + (y - start.y) * dy;
    const aside = Math.abs((x - start.x) * dy - (y - start.y) * dx);
    return along > 0.01 ? along + 2 * aside : Infinity;
  });
}
