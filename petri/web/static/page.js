// What both pages share. Whatever the server sends goes into the page as text or as SVG, never as HTML.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function parseSvg(text) {
  return new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
}

export function say(text, refused = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("refused", refused);
}

/** Never rejects: a failure comes back as a refusal. */
export async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  try {
    const response = await fetch(path, body ? post : {});
    const answer = await response.json();
    return response.ok ? answer : { refused: answer.error };
  } catch {
    return { refused: "The server does not answer. Is it still running in your terminal?" };
  }
}

export function swatch(colour) {
  const dot = element("span", { className: "swatch" });
  dot.style.background = colour;
  return dot;
}

export function showGame({ title, rules }) {
  document.title = `${title} - Petri`;
  byId("title").textContent = title;
  byId("rules").replaceChildren(...rules.map((rule) => element("li", {}, rule)));
  byId("help").hidden = !rules.length;
}

export function showTable({ svg, description, seats, mover }) {
  byId("board").replaceChildren(parseSvg(svg));
  byId("description").textContent = description;
  const row = ({ name, player, colour, score }, seat) =>
    element(
      "tr",
      { className: seat === mover ? "mover" : "" },
      element("th", { scope: "row" }, swatch(colour), name),
      element("td", {}, player),
      element("td", {}, `score ${score}`),
    );
  byId("seats").replaceChildren(...seats.map(row));
}
