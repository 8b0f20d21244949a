// What both pages show. Whatever the server sends goes into the page as text or as SVG, never as HTML.

export const byId = (id) => document.getElementById(id);
export const sentence = (text) => text.replace(/(?<![.?!])$/, ".");
export const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

/** To two places. What rounds to zero has no sign. */
export function signed(value) {
  const size = Math.abs(value).toFixed(2);
  return size === "0.00" ? size : `${value < 0 ? "-" : "+"}${size}`;
}

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

export function parseSvg(text) {
  return new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
}

export function say(text, refused = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("refused", refused);
}

export function swatch(colour) {
  const dot = element("span", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

export function showGame({ title, rules, legend }) {
  document.title = `${title} - Petri`;
  byId("title").textContent = title;
  byId("rules").replaceChildren(...rules.map((rule) => element("li", {}, rule)));
  byId("help").hidden = !rules.length;
  byId("legend").replaceChildren(...legend.map(({ svg, words }) => element("li", {}, parseSvg(svg), words)));
  byId("symbols").hidden = !legend.length;
}

export function showTable({ svg, description, seats, teams, mover }, headline) {
  byId("board").replaceChildren(parseSvg(svg));
  byId("description").textContent = description;
  byId("status").replaceChildren(...(mover === null ? [] : [swatch(seats[mover].colour)]), headline);
  const row = ({ name, player, colour, score, out }, seat) =>
    element(
      "tr",
      { className: seat === mover ? "mover" : "" },
      element("th", { scope: "row" }, swatch(colour), name),
      element("td", {}, player, element("span", { className: "quiet" }, out ? " no actions left" : "")),
      element("td", {}, `score ${score}`),
    );
  const teamRows = ({ name, seats: members, score }) => [
    element("tr", { className: "team" }, element("th", { scope: "row", colSpan: 2 }, name), element("td", {}, `score ${score}`)),
    ...members.map((seat) => row(seats[seat], seat)),
  ];
  byId("seats").replaceChildren(...(teams.length ? teams.flatMap(teamRows) : seats.map(row)));
}
