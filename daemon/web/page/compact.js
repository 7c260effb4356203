// Compact: the plan first, then the change, which can be undone.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import {
  action,
  actions,
  attempt,
  badge,
  empty,
  field,
  firstCards,
  idLink,
  meta,
  note,
  problem,
  refresh,
  section,
  select,
  tell,
  title,
} from "./parts.js";
import { ago, count, number, projectName, prose } from "./wording.js";

const { button, div, h3, p } = html;

export async function compact() {
  const { projects } = await call("facets");
  const past = await call("compactions");
  const plan = div({ id: "plan", tabindex: -1 });
  const names = projects.filter((each) => each.bullets).map(({ name }) => [name, name]);
  const menu = select("project", [["", "All"], ...names]);

  async function showPlan() {
    const project = menu.value;
    fill(plan, note("Comparing bullets. Loading the models can take a minute."));
    const planned = await call("compact", { project, dry_run: true }).finally(() => fill(plan));
    if (menu.value !== project) return;
    fill(plan, section("planned", "The plan", proposal(project, planned))).focus();
  }

  const lead =
    "Merge duplicates, mark contradictions, and retire what is harmful or stale. " +
    "No text is rewritten, and you see the plan first.";
  return [
    title("Compact", lead),
    html.form(
      { class: "filters", onsubmit: attempt(showPlan), oninput: () => fill(plan) },
      field("Project", menu),
      button({ class: "primary" }, "Compact now…"),
    ),
    plan,
    section(
      "past",
      "Compactions",
      past.length ? firstCards(past, compaction) : empty("None yet. Each can be undone from here."),
    ),
  ];
}

function proposal(project, planned) {
  const busy = planned.projects.filter((each) => each.steps.length);
  const drastic = busy.some((each) => each.stopped);
  const waiting = [...new Set(planned.projects.map((each) => each.waiting))].filter(Boolean);
  async function apply() {
    const shown = busy.flatMap((each) => each.steps.map((step) => step.key));
    const done = await call("compact", { project, shown, force: drastic });
    const stopped = done.projects.filter((each) => each.stopped);
    if (stopped.length) {
      const names = stopped.map((each) => projectName(each.project)).join(", ");
      tell(`Changed after the plan, and left alone: ${names}. Plan again.`);
    } else {
      tell(`Compacted from ${count(done.tokens_before, "token")} to ${number(done.tokens_after)}.`);
    }
    refresh();
  }
  if (!busy.length) {
    return [
      waiting.map(problem),
      empty("Nothing to compact. Come back when there are more bullets."),
    ];
  }
  return [
    waiting.map(problem),
    busy.map((each) => [
      h3(projectName(each.project)),
      note(
        `From ${count(each.bullets_before, "active bullet")} and ${count(each.tokens_before, "token")}`,
        ` to ${number(each.bullets_after)} and ${number(each.tokens_after)}.`,
      ),
      firstCards(each.steps, step),
    ]),
    drastic && p({ class: "caution" }, "This drops a large share of a playbook. Read it first."),
    actions(action("Apply the plan", apply, { class: "primary" })),
  ];
}

function step({ action, id, content, reason, others }) {
  const other = ([id, text]) =>
    p(
      { class: "text other" },
      action === "merge" ? "into " : "with ",
      idLink(id),
      " ",
      prose(text),
    );
  return [
    p({ class: "text" }, badge(action, "step"), " ", idLink(id), " ", prose(content)),
    Object.keys(others).length ? Object.entries(others).map(other) : note(reason),
  ];
}

function compaction({ change, at, project, steps, dropped, undone }) {
  async function undo() {
    await call("undo", { change });
    tell(`Undid change ${change}.`);
    refresh();
  }
  const effect = `${number(Math.abs(dropped))} ${dropped < 0 ? "more" : "fewer"} active`;
  return div(
    { class: "decision" },
    div(
      p(`${count(steps, "bullet")} changed, ${effect}`),
      meta(ago(at), projectName(project), `change ${change}`),
    ),
    undone
      ? badge("undone")
      : actions(action("Undo", undo, { "aria-label": `Undo change ${change}` })),
  );
}
