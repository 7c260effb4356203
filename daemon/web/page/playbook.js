// Playbook: search and filter.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import {
  addCautions,
  address,
  cards,
  empty,
  field,
  paged,
  problem,
  select,
  summary,
  title,
} from "./parts.js";
import { capital, count } from "./wording.js";

const GLOBAL = "*";
const STATUSES = ["active", "pinned", "candidate", "held", "retired"];
const ORDERS = [
  ["", "Newest"],
  ["oldest", "Oldest"],
  ["changed", "Last changed"],
];

export async function playbook(params) {
  const { projects, sections } = await call("facets");
  const results = html.div(await found(params));
  const menu = (name, choices) => field(capital(name), select(name, choices, params[name]));
  const filters = html.form(
    { class: "filters", role: "search", oninput: searchSoon, onsubmit: searchSoon },
    field(
      "Search",
      html.input({
        type: "search",
        name: "query",
        value: params.query,
        maxlength: 500,
        placeholder: "Words or an id",
        autocomplete: "off",
      }),
    ),
    menu("project", [
      ["", "All"],
      [GLOBAL, "Global only"],
      ...projects
        .filter((p) => p.bullets || p.name === params.project)
        .map((p) => [p.name, p.name]),
    ]),
    menu("status", [["", "All"], ...STATUSES.map((status) => [status, capital(status)])]),
    menu("section", [["", "All"], ...sections.map((section) => [section, section])]),
    menu("order", ORDERS),
  );
  let timer;

  function searchSoon(event) {
    event.preventDefault();
    clearTimeout(timer);
    const mine = (timer = setTimeout(
      async () => {
        if (!filters.isConnected) return;
        const wanted = Object.fromEntries([...new FormData(filters)].filter(([, value]) => value));
        history.replaceState(null, "", address("playbook", wanted));
        const body = await found(wanted).catch((error) => problem(error.message));
        if (mine === timer) fill(results, body);
      },
      event.target.name === "query" ? 150 : 0,
    ));
  }

  const lead = "Every bullet. Open one to see the evidence behind it, and what came of it.";
  return [title("Playbook", lead), filters, results];
}

async function found(params) {
  const { query, project, status, section, order } = params;
  const wanted = {
    query,
    section,
    order,
    project: project === GLOBAL ? "" : project,
    ...(status === "pinned" ? { pinned: true } : { status }),
  };
  const { total, bullets, pager } = await paged("browse", wanted, "playbook", params, "from");
  await addCautions(bullets);
  const none =
    query || project || status || section
      ? "Nothing matches. Try fewer words, or set a filter back to All."
      : "No bullets yet. Run `sleeptime learn`, or write one with `sleeptime add TEXT`.";
  return [
    html.p({ class: "note", role: "status" }, count(total, "bullet")),
    total ? cards(bullets.map(summary)) : empty(none),
    pager,
  ];
}
