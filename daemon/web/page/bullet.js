// One bullet: why it exists, what came of it, how it changed, and what you can do about it.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import { guardButton, guardList } from "./guards.js";
import {
  action,
  actions,
  addCautions,
  address,
  badge,
  cancel,
  change,
  dialog,
  editor,
  empty,
  field,
  firstCards,
  idLink,
  marks,
  meta,
  note,
  refresh,
  section,
  select,
  stillFailing,
  summary,
  tell,
  title,
} from "./parts.js";
import { shareDialog } from "./team.js";
import { capital, count, number, prose, scope, when } from "./wording.js";

const { button, div, li, p, pre, ul } = html;

const REACH = {
  active: "Agents get it at a session’s start if there is room, or when it bears on their work.",
  candidate: "Agents get it only when the very error behind it comes again.",
  held: "No agent gets it until you approve it.",
  retired: "No agent gets it.",
  overruled: "Agents get the other side of its conflict.",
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
  await addCautions([shown]);
  const guards = await call("guards", { id });
  const active = shown.status === "active";
  const undoable = latestStanding(shown.history);
  const links = (ids) => ids.map((other) => [" ", idLink(other)]);
  return [
    title(`Bullet ${shown.id}`),
    div(
      { class: "panel" },
      p({ class: "text large" }, prose(shown.content)),
      meta(marks(shown), scope(shown), shown.section, `by ${AUTHORS[shown.author]}`),
      note(prose(shown.reason), " ", REACH[shown.overruled ? "overruled" : shown.status]),
      shown.recurred > 0 && note("Its error ", stillFailing(shown.recurred, shown.told), "."),
      shown.conflicts.length > 0 && note("In conflict with", links(shown.conflicts), "."),
      shown.aliases.length > 0 && note(`Merged into it: ${shown.aliases.join(", ")}.`),
      actions(
        editButton(shown),
        change(shown.pinned ? "Unpin" : active ? "Pin" : "Approve", shown),
        active && guardButton(shown.id),
        active && shown.project && action("Share…", () => shareDialog(shown)),
        shown.status !== "retired" && change("Retire", shown),
        action("Forget…", () => forget(shown.id), { class: "danger" }),
      ),
    ),
    guards.length > 0 && section("guards", "Guards", div({ class: "panel" }, guardList(guards))),
    section("evidence", "Evidence", evidence(shown)),
    section("deliveries", "Deliveries and their results", deliveries(shown.votes)),
    section(
      "history",
      "History",
      firstCards(shown.history, (each) => past(each, shown, each === undoable)),
    ),
  ];
}

function evidence({ evidence, support, author }) {
  if (!evidence.length) return empty(`No log stands behind it: it came from ${AUTHORS[author]}.`);
  const sighting = (row) => [
    div({ class: "quote" }, quoted(row)),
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

/** A failure's quote joins the failing call, its error and any later call with arrows. */
function quoted({ quote, content, detail }) {
  if (!detail?.error) return pre(quote || content);
  const [failed, later] = quote.split(` → ${detail.error}`);
  const tool = detail.tool && detail.attempts[0]?.command.split(" ")[0];
  const between = (later && detail.attempts.find((each) => each.retry)?.steps) || [];
  const step = (name, text) => [html.span(name), pre(text)];
  const shown = (text) => (tool ? `${tool} ${text}` : text);
  return div(
    { class: "steps" },
    step("Call", shown(failed)),
    step("Error", detail.error),
    between.map((command) => !later.includes(command) && step("Then", command)),
    later && step("Worked", shown(later.replace(" → ", ""))),
  );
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

/** The latest change that is neither an undo nor undone. */
function latestStanding(changes) {
  const undone = new Set();
  return changes.find(({ number, undoes }) => {
    if (undone.has(number)) return false;
    undone.add(undoes);
    return !undoes;
  });
}

function past(entry, shown, undoable) {
  const step = ({ action, before, after, reason }) => {
    const { id, content } = after ?? before;
    const moved = ["status", "section", "project", "folder"]
      .filter((key) => before && after && before[key] !== after[key])
      .map((key) => ` ${capital(key)}: ${before[key] || "all"} → ${after[key] || "all"}.`);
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
  const yours = entry.actor === "user" && entry.deltas.every((d) => d.before);
  return [
    entry.deltas.map(step),
    meta(when(entry.at), `by ${AUTHORS[entry.actor] ?? entry.actor}`, `change ${entry.number}`),
    yours && undoable && actions(action("Undo", undo)),
  ];
}

export const editButton = (bullet) =>
  action("Edit…", () => edit(bullet), { "aria-label": `Edit ${bullet.id}` });

async function edit({ id, content, section, project, folder, updated }) {
  const names = (await call("facets")).projects.map(({ name }) => [name, name]);
  const home = select("project", [["", "Every project"], ...names], project);
  const inside = html.input({
    value: folder,
    disabled: !project,
    placeholder: "The whole project",
  });
  home.onchange = () => Object.assign(inside, { value: "", disabled: !home.value });
  const text = html.textarea({ rows: 6, required: true });
  const heading = html.input({ value: section, required: true });
  text.value = content;
  const opened = text.value;
  // Only what was changed here is sent, so that a second try keeps the rest of another's edit.
  async function save(seen) {
    const moved = home.value !== (project ?? "");
    const changes = {
      ...(moved && { project: home.value }),
      ...((moved || inside.value !== folder) && { folder: inside.value }),
      ...(text.value !== opened && { text: text.value }),
      ...(heading.value !== section && { section: heading.value }),
    };
    if (!Object.keys(changes).length) return;
    await call("edit", { id, seen, ...changes });
    tell(`Saved ${id}.`);
  }
  const fields = [
    field("Text", text),
    field("Section", heading),
    field("Applies to", home),
    field("Folder, from the repository’s top", inside),
    note("Once you edit it, no job rewords or retires it. Any guards move with it."),
  ];
  const compare = (now) => [
    p(`Not saved: ${id} has changed in the meantime. Save again to write over this:`),
    pre(now.content),
    meta(now.id, marks(now), scope(now), now.section),
  ];
  const current = () => call("show", { id });
  dialog(`Edit ${id}`, (close) => editor(fields, close, { seen: updated, save, current, compare }));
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
  const look = () => call("forget", { bullet: [id], preview: true });
  const texts = ({ removed }) => JSON.stringify(removed.bullets.map((b) => [b.id, b.content]));
  const preview = await look();
  async function erase() {
    if (texts(await look()) !== texts(preview)) {
      throw new Error("What this removes has changed in the meantime. Cancel, and look again.");
    }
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
