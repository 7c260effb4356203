// Context window: the very text that an agent would be given.

import { call } from "./api.js";
import { blocks } from "./blocks.js";
import { fill, html } from "./dom.js";
import {
  address,
  attempt,
  empty,
  field,
  idLink,
  note,
  problem,
  section,
  select,
  title,
} from "./parts.js";
import { checkouts } from "./team.js";
import { count, number } from "./wording.js";

const { div, h3, i, pre, span } = html;

const PARTS = {
  system: ["System prompt", "grey"],
  tools: ["Tool schemas", "violet"],
  metadata: ["Metadata", "red"],
  blocks: ["Blocks", "teal"],
  files: ["Files", "green"],
  playbook: ["Playbook at session start", "blue"],
  prompt: ["Added for the prompt", "orange"],
};
const ROUTES = [
  ["", "The hook"],
  ["compiled", "Your own agent loop"],
];

// Not in the address, which the browser's history keeps.
let prompt = "";

export async function context(params) {
  const { projects } = await call("facets");
  // Only an agent in a checkout gets its team's playbook, so those come first.
  const teams = (await checkouts()).filter((each) => each.file.path);
  const names = new Map([
    ...teams.map(({ folder }) => [folder, folder]),
    ...projects.map(({ name }) => [name, name]),
    ["", "Any other project"],
  ]);
  const typed = html.textarea({ rows: 2, placeholder: "What you might ask the agent to do" });
  typed.value = prompt;
  const asking = div(
    { class: "filters" },
    field("Trial prompt", typed),
    html.button({ class: "primary" }, "Try it"),
  );
  const form = html.form(
    { onsubmit: attempt(update) },
    div(
      { class: "filters", onchange: update },
      field("Project", select("project", [...names], params.project)),
      field("Given through", select("through", ROUTES, params.through)),
      field(
        "Agent’s name, if it has one",
        html.input({ name: "agent", value: params.agent, autocomplete: "off" }),
      ),
    ),
    asking,
  );
  const results = div();
  let latest = 0;

  async function update() {
    const turn = ++latest;
    const { project, through, agent } = Object.fromEntries(new FormData(form));
    if (form.isConnected) {
      history.replaceState(null, "", address("context", { project, through, agent }));
    }
    const name = teams.find((each) => each.folder === project)?.project ?? project;
    prompt = typed.value;
    asking.hidden = Boolean(through);
    const body = await call("trial", { project, prompt, agent, compiled: Boolean(through) }).then(
      (trial) => [given(trial, !through && prompt.trim()), blocks(name, trial.blocks)],
      (error) => problem(error.message),
    );
    if (turn === latest) fill(results, body);
  }

  await update();
  const lead =
    "Exactly what sleeptime would put in an agent’s context. Each id leads to its evidence.";
  return [title("Context window", lead), form, results];
}

function given({ parts, budget, left_out, already }, prompted) {
  const filled = parts.filter((part) => part.text);
  const total = filled.reduce((sum, part) => sum + part.tokens, 0);
  const said = `About ${count(total, "token")}, of a budget of ${number(budget)}`;
  const none =
    "An agent would be given nothing here. Run `sleeptime learn`, approve a candidate, or add a block.";
  const unmatched = prompted && total > 0 && !parts.at(-1).text && !already.length;
  const links = already.map((id) => [" ", idLink(id)]);
  return section(
    "given",
    said,
    bar(filled, Math.max(budget, total), said),
    left_out.length > 0 && note(`Left out for lack of room: ${left_out.join(", ")}.`),
    div(
      { role: "status" },
      unmatched && note("No bullet bears on this prompt."),
      links.length > 0 && note("Bears on this prompt, and was given at the start already:", links),
    ),
    total ? filled.map(stretch) : empty(none),
    total > 0 &&
      parts.at(-1).name === "prompt" &&
      note("After a failed call, the hook also adds the bullets that answer its error."),
  );
}

function bar(parts, whole, label) {
  const segment = ({ name, tokens }) => {
    const piece = div({ class: PARTS[name][1] });
    piece.style.width = `${(100 * tokens) / whole}%`;
    return piece;
  };
  const entry = ({ name, tokens }) =>
    span(i({ class: PARTS[name][1] }), `${PARTS[name][0]}: ${number(tokens)}`);
  return [
    div({ class: "tokens", role: "img", "aria-label": label }, parts.map(segment)),
    div({ class: "key" }, parts.map(entry)),
  ];
}

function stretch({ name, text }) {
  const [heading, tone] = PARTS[name];
  const linked = text
    .split(/(?<=^\[)(st-\d+)(?=\] )/m)
    .map((piece, n) => (n % 2 ? idLink(piece) : piece));
  const body = pre(
    { class: `given ${tone}`, id: `part-${name}` },
    name === "playbook" || name === "prompt" ? linked : text,
  );
  return name === "tools" ? html.details(html.summary(h3(heading)), body) : [h3(heading), body];
}
