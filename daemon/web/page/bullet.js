// One bullet: why it exists, what came of it, how it changed, and what you can do about it.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import {
  action,
  actions,
  address,
  attempt,
  badge,
  cancel,
  change,
  dialog,
  empty,
  field,
  firstCards,
  idLink,
  marks,
  meta,
  note,
  refresh,
  section,
  summary,
  tell,
  title,
} from "./parts.js";
import { capital, count, number, projectName, prose, when } from "./wording.js";

const { button, div, li, p, pre, ul } = html;

const REACH = {
  active: "Agents get it at a session’s start if there is room, or when it bears on their work.",
  candidate: "Agents get it only when the very error behind it comes again.",
  held: "No agent gets it until you approve it.",
  retired: "No agent gets it.",
};
const AUTHORS = {
  builtin: "the built-in rules",
  model: "a model",
  agent: "an agent",
  import: "an import",
  user: "you",
};
const RESULTS = ["helpful", "harmful", "recurred"];

export async function bullet({ id = "" }) {
  const shown = await call("show", { id });
  const links = (ids) => ids.map((other) => [" ", idLink(other)]);
  return [
    title(`Bullet ${shown.id}`),
    div(
      { class: "panel" },
      p({ class: "text large" }, prose(shown.content)),
      meta(marks(shown), projectName(shown.project), shown.section, `by ${AUTHORS[shown.author]}`),
      note(prose(shown.reason), " ", REACH[shown.status]),
      shown.conflicts.length > 0 && note("In conflict with", links(shown.conflicts), "."),
      shown.aliases.length > 0 && note(`Merged into it: ${shown.aliases.join(", ")}.`),
      actions(
        button({ type: "button", onclick: () => edit(shown) }, "Edit"),
        change(shown.pinned ? "Unpin" : shown.status === "active" ? "Pin" : "Approve", shown),
        shown.status !== "retired" && change("Retire", shown),
        action("Forget…", () => forget(shown.id), { class: "danger" }),
      ),
    ),
    section("evidence", "Evidence", evidence(shown)),
    section("deliveries", "Deliveries and their results", deliveries(shown.votes)),
    section(
      "history",
      "History",
      firstCards(shown.history, (each) => past(each, shown)),
    ),
  ];
}

function evidence({ evidence, support, author }) {
  if (!evidence.length) return empty(`No log stands behind it: it came from ${AUTHORS[author]}.`);
  const sighting = (row) => [
    // A quote joins the failing call, its error and the fix with arrows.
    div(
      { class: "quote" },
      (row.quote || row.content).split(" → ").map((step) => pre(step)),
    ),
    row.held && p({ class: "bad" }, prose(row.held)),
    meta(
      when(row.at),
      `session ${row.session}`,
      row.events.length > 0 && `events ${row.events.join(", ")}`,
      `${row.kind}, found by ${AUTHORS[row.author]}`,
    ),
  ];
  return [
    note(`${count(evidence.length, "sighting")} in ${count(support, "independent session")}.`),
    firstCards(evidence.toReversed(), sighting, 5),
  ];
}

function deliveries(votes) {
  if (!votes.length) {
    return empty("No log shows it reaching an agent yet. `sleeptime connect` wires one up.");
  }
  const sessions = [...Map.groupBy(votes.toReversed(), (vote) => vote.session).values()];
  const having = (verdict) => sessions.filter((s) => s.some((v) => v.verdict === verdict)).length;
  const delivery = (cast) => {
    const results = cast.filter((vote) => RESULTS.includes(vote.verdict));
    return [
      results.map((vote) => p(badge(vote.verdict), " ", prose(capital(vote.why)))),
      !results.length && p(badge("delivered"), " The log shows no effect either way"),
      meta(when(cast.at(-1).at), `session ${cast[0].session}`),
    ];
  };
  const tally = RESULTS.map((verdict) => `${number(having(verdict))} ${verdict}`).join(", ");
  return [
    note(`${count(sessions.length, "session")}: ${tally}.`),
    firstCards(sessions, delivery, 5),
  ];
}

function past(entry, shown) {
  const step = ({ action, before, after, reason }) => {
    const { id, content } = after ?? before;
    const moved = ["status", "section", "project"]
      .filter((key) => before && after && before[key] !== after[key])
      .map((key) => ` ${capital(key)}: ${before[key] ?? "global"} → ${after[key] ?? "global"}.`);
    return [
      p(html.strong(capital(action)), id !== shown.id && ` ${id}`, ". ", prose(reason), moved),
      before && before.content !== content && p({ class: "text" }, html.del(prose(before.content))),
      before?.content !== content && p({ class: "text" }, prose(content)),
    ];
  };
  async function undo() {
    await call("undo", { change: entry.number });
    tell(`Undid change ${entry.number}.`);
    refresh();
  }
  // An addition may be one of an import's hundreds, which would all go with it.
  const yours = entry.actor === "user" && !entry.undoes && entry.deltas.every((d) => d.before);
  return [
    entry.deltas.map(step),
    meta(when(entry.at), `by ${AUTHORS[entry.actor] ?? entry.actor}`, `change ${entry.number}`),
    yours && entry === shown.history[0] && actions(action("Undo", undo)),
  ];
}

function edit({ id, content, section }) {
  const text = html.textarea({ rows: 6, required: true });
  const heading = html.input({ value: section, required: true });
  text.value = content;
  dialog(`Edit ${id}`, (close) => {
    async function save() {
      const reworded = text.value !== content;
      await call("edit", { id, section: heading.value, ...(reworded && { text: text.value }) });
      close();
      tell(`Saved ${id}.`);
      refresh();
    }
    return html.form(
      { onsubmit: attempt(save) },
      field("Text", text),
      field("Section", heading),
      note("Once you edit it, no job rewords or retires it."),
      actions(button({ class: "primary" }, "Save"), cancel(close)),
    );
  });
}

function removal(verb, { removed }) {
  const amounts = `${count(removed.bullets.length, "bullet")}, ${count(removed.evidence, "sighting")}`;
  return [
    p(`${verb} ${amounts} and ${count(removed.events, "event")}.`),
    removed.context.length > 0 && note(`Also, in whole or part: ${removed.context.join(", ")}.`),
    removed.rederived.length > 0 &&
      note(`Derived again from other evidence: ${removed.rederived.join(", ")}.`),
  ];
}

async function forget(id) {
  const preview = await call("forget", { bullet: [id], preview: true });
  async function erase() {
    const receipt = await call("forget", { bullet: [id] });
    const list = (key, heading) => section(key, heading, ul(receipt[key].map((line) => li(line))));
    history.replaceState(null, "", address("playbook"));
    fill(
      document.querySelector("main"),
      title(`Forgot ${id}`),
      removal("Removed", receipt),
      note(`Tombstone ${receipt.tombstone} keeps it out.`),
      list("rebuilt", "Rebuilt"),
      list("checked", "Checked"),
      ...(receipt.still_present.length ? [list("still_present", "Not gone")] : []),
      list("out_of_reach", "Out of reach"),
      actions(button({ type: "button", onclick: refresh }, "Back to the playbook")),
    )
      .querySelector("h1")
      .focus();
  }
  dialog(`Forget ${id}?`, (close) => [
    removal("This removes", preview),
    firstCards(preview.removed.bullets, summary),
    note("It cannot be undone, or learned again. To only stop agents getting it, retire it."),
    actions(cancel(close, true), action("Forget for good", erase, { class: "danger" })),
  ]);
}
