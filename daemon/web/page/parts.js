// What the pages are made of.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import { capital, count, number, prose, scope } from "./wording.js";

const { a, button, div, h1, h2, li, option, p, span, ul } = html;

const PAGE = 25;

/** The address of a page with some parameters. */
export function address(page, values = {}) {
  const query = `${new URLSearchParams(values)}`;
  return `#/${page}${query && "?"}${query}`;
}

export const title = (text, lead) => [
  h1({ tabindex: -1 }, text),
  lead && p({ class: "lead" }, lead),
];

export function section(id, heading, ...body) {
  return html.section({ "aria-labelledby": id }, h2({ id, tabindex: -1 }, heading), body);
}

export const note = (...text) => p({ class: "note" }, text);
export const empty = (text) => p({ class: "empty" }, prose(text));
export const problem = (text) => p({ class: "problem", role: "alert" }, prose(text));
export const badge = (text, tone = text) => span({ class: `badge ${tone}` }, capital(text));
export const actions = (...buttons) => div({ class: "actions" }, buttons);
export const meta = (...facts) =>
  div(
    { class: "meta" },
    facts.filter(Boolean).map((f) => span(f)),
  );
export const decided = (body, ...buttons) =>
  div({ class: "decision" }, div(body), actions(buttons));

/** A link to a bullet, or to the team's playbooks for one of their items. */
export function idLink(id) {
  const href = /^st-9\d{10}$/.test(id) ? address("team") : address("bullet", { id });
  return a({ class: "id", href }, id);
}

/** A box that is filled once a report is in. A large store's takes seconds, so no page waits. */
export function later(content) {
  const box = div({ "aria-busy": "true" }, note("Working out the report…"));
  content
    .catch((error) => problem(error.message))
    .then((body) => (fill(box, body).ariaBusy = null));
  return box;
}

export function field(name, control) {
  control.id ||= `field-${name.toLowerCase().replaceAll(/\W/g, "-")}`;
  return div({ class: "field" }, html.label({ for: control.id }, name), control);
}

/** A menu of [value, text] pairs. */
export function select(name, choices, chosen) {
  const choice = ([value, text]) => option({ value, selected: value === chosen }, text);
  return html.select({ name }, choices.map(choice));
}

/** A menu that shows a page for one project, or for all. */
export function projectMenu(page, projects, chosen) {
  const names = projects.filter((p) => p.bullets || p.sessions).map(({ name }) => [name, name]);
  const choose = ({ target }) => (location.hash = address(page, { project: target.value }));
  return div(
    { class: "filters", onchange: choose },
    field("Project", select("project", [["", "All"], ...names], chosen)),
  );
}

export function table(heads, rows) {
  const row = (cells) => html.tr(cells.map((cell) => html.td(cell)));
  const head = html.tr(heads.map((text) => html.th({ scope: "col" }, text)));
  return html.table(html.thead(head), html.tbody(rows.map(row)));
}

export const cards = (items) =>
  ul(
    { class: "cards" },
    items.map((item) => li(item)),
  );

/** The first of many items as cards, and a button for more. */
export function firstCards(items, draw, size = 10) {
  const list = cards(items.slice(0, size).map(draw));
  const more = button({ type: "button", onclick: extend }, "Show more");
  function extend() {
    const shown = list.children.length;
    const added = items.slice(shown, shown + 100).map((item) => li({ tabindex: -1 }, draw(item)));
    list.append(...added);
    added[0].focus();
    if (list.children.length === items.length) more.remove();
  }
  return [list, items.length > size && actions(more)];
}

/**
 * Fetch the page of a list that the parameter `key` names, or its last if the list has shrunk.
 * The answer gains `pager`: links to the pages before and after.
 */
export async function paged(operation, values, page, params, key) {
  const from = (offset) => call(operation, { ...values, offset, limit: PAGE });
  let offset = Math.max(parseInt(params[key], 10) || 0, 0);
  let answer = await from(offset);
  const { total } = answer;
  if (offset && offset >= total) {
    offset = Math.max(Math.ceil(total / PAGE) - 1, 0) * PAGE;
    answer = await from(offset);
  }
  const to = (start) => address(page, { ...params, [key]: Math.max(start, 0) });
  const end = Math.min(offset + PAGE, total);
  const pager = div(
    { class: "pager" },
    span(`${number(offset + 1)} to ${number(end)} of ${number(total)}`),
    offset > 0 && a({ href: to(offset - PAGE) }, "Previous"),
    end < total && a({ href: to(end) }, "Next"),
  );
  return { ...answer, pager: (total > PAGE || offset > 0) && pager };
}

/** Add to some bullets what their status does not tell, for `marks` to show. */
export async function addCautions(bullets) {
  const cautions = await call("cautions", { ids: bullets.map((bullet) => bullet.id) });
  for (const bullet of bullets) Object.assign(bullet, cautions[bullet.id]);
}

export const stillFailing = (recurred, told) =>
  span(
    { class: "bad" },
    `came back in ${number(recurred)} of ${count(told, "session")} that were told`,
  );

/** A bullet's text, which opens it. The keyboard has the id for that. */
export const textLink = (id, text) =>
  p({ class: "text" }, a({ href: address("bullet", { id }), tabindex: -1 }, prose(text)));

export function guardText({ command, remind }, inForce) {
  const verbs = inForce ? ["Denies", "Reminds before"] : ["Would deny", "Would remind before"];
  return p(verbs[Number(remind)], " ", html.code(command));
}

export function marks(bullet) {
  return [
    bullet.overruled ? badge("not given: in conflict", "held") : badge(bullet.status),
    bullet.pinned && badge("pinned"),
    bullet.guarded && badge("guarded"),
  ];
}

/** A bullet in a list. */
export function summary(bullet) {
  return [
    textLink(bullet.id, bullet.content),
    meta(
      idLink(bullet.id),
      marks(bullet),
      scope(bullet),
      bullet.section,
      bullet.support > 0 && `seen in ${count(bullet.support, "session")}`,
      bullet.helpful > 0 && `${number(bullet.helpful)} helpful`,
      bullet.harmful > 0 && span({ class: "bad" }, `${number(bullet.harmful)} harmful`),
      bullet.recurred > 0 && stillFailing(bullet.recurred, bullet.told),
    ),
  ];
}

let quiet;

/** Say what was done, to screen readers too. */
export function tell(...text) {
  const news = fill(document.getElementById("news"), text);
  clearTimeout(quiet);
  quiet = setTimeout(() => fill(news), 8000);
}

/** Draw the page again from the store. */
export const refresh = () => dispatchEvent(new Event("refresh"));

/** A handler that does its work once at a time, and shows a refusal beside its control. */
export function attempt(work) {
  return async (event) => {
    event.preventDefault();
    const control = event.currentTarget;
    if (control.ariaBusy) return;
    const place = control.closest(".actions, form");
    if (place.nextElementSibling?.matches(".problem")) place.nextElementSibling.remove();
    control.ariaBusy = "true";
    try {
      await work();
    } catch (error) {
      place.after(problem(error.message));
    } finally {
      control.ariaBusy = null;
    }
  };
}

export function action(text, work, attributes = {}) {
  return button({ type: "button", onclick: attempt(work), ...attributes }, text);
}

const CHANGES = {
  Approve: ["approve", {}, "Approved"],
  Retire: ["retire", {}, "Retired"],
  Pin: ["pin", { pinned: true }, "Pinned"],
  Unpin: ["pin", { pinned: false }, "Unpinned"],
};

/** A button that approves, retires, pins or unpins a bullet. */
export function change(verb, { id, updated }, label = verb) {
  const [operation, values, done] = CHANGES[verb];
  async function work() {
    await call(operation, { id, seen: updated, ...values });
    tell(`${done} `, idLink(id), ".");
    refresh();
  }
  return action(label, work, { "aria-label": `${label} ${id}` });
}

/** Open a modal dialog. `body` is given the function that closes it. */
export function dialog(heading, body) {
  const box = html.dialog({ "aria-labelledby": "asked", onclose: () => box.remove() });
  fill(
    box,
    h2({ id: "asked" }, heading),
    body(() => box.close()),
  );
  document.querySelector("main").append(box);
  box.showModal();
}

/**
 * An editor's form. `save(seen)` writes over the version `seen`, and `current()` fetches the item
 * as it is now. If that is newer, the draft stays, and `compare(item)` is shown beside it. Saving
 * once more then writes over the version that was shown. `version(item)` is its `updated`, if absent.
 */
export function editor(fields, close, form) {
  const { save, current, compare, verb = "Save", version = (item) => item?.updated ?? 0 } = form;
  const newer = div({ class: "newer", tabindex: -1 });
  async function submit() {
    try {
      await save(form.seen);
    } catch (error) {
      const item = await current();
      if (JSON.stringify(version(item)) === JSON.stringify(form.seen)) throw error;
      form.seen = version(item);
      fill(newer, div({ class: "problem", role: "alert" }, compare(item))).focus();
      return;
    }
    close();
    refresh();
  }
  return html.form(
    { onsubmit: attempt(submit) },
    fields,
    newer,
    actions(button({ class: "primary" }, verb), cancel(close)),
  );
}

export function cancel(close, autofocus = false) {
  return button({ type: "button", onclick: close, autofocus }, "Cancel");
}
