// Guards: the shell calls that the hook stops, and the ones that it might.

import { call } from "./api.js";
import { html } from "./dom.js";
import {
  action,
  actions,
  badge,
  cards,
  decided,
  dialog,
  editor,
  empty,
  field,
  firstCards,
  guardText,
  idLink,
  later,
  meta,
  note,
  refresh,
  section,
  select,
  stillFailing,
  summary,
  tell,
  textLink,
  title,
} from "./parts.js";
import { checkouts, sharedItems, teamItem } from "./team.js";
import { ago, count, projectName, prose } from "./wording.js";

const { code, div, p } = html;

const KINDS = [
  ["deny", "Deny every such call"],
  ["remind", "Remind: stop only a session’s first"],
];

export async function guards() {
  const all = [...Map.groupBy(await call("guards"), (guard) => guard.bullet)];
  const guarded = ([id, own]) => [
    textLink(id, own[0].content),
    meta(idLink(id), projectName(own[0].project)),
    guardList(own),
  ];
  const shared = sharedItems(await checkouts()).filter((item) => item.guards.length);
  const none = "No guards. Open an active bullet, and choose “Guard…”.";
  return [
    title("Guards", "An agent may ignore a bullet. A guard has the hook stop the shell call."),
    section("set", "Your guards", all.length ? firstCards(all, guarded) : empty(none)),
    shared.length > 0 && section("shared", "From your team", firstCards(shared, teamItem)),
    section("suggested", "Suggested", later(call("report").then(suggested))),
  ];
}

function suggested({ effects, guarded }) {
  const open = effects.filter((each) => each.broken && !guarded.includes(each.bullet));
  if (!open.length) return empty("None. One is suggested when a lesson is given and still broken.");
  return brokenLessons(open, guarded, 10);
}

/** A report's lessons that agents were given and did not follow, each with a guard to set. */
export function brokenLessons(effects, guarded, size) {
  const draw = ({ bullet, lesson, project, broken, told, avoid }) =>
    decided(
      [
        textLink(bullet, lesson),
        meta(idLink(bullet), projectName(project), stillFailing(broken, told)),
        avoid && !guarded.includes(bullet) && note("Suggested guard: ", code(avoid)),
      ],
      guarded.includes(bullet) ? badge("guarded") : guardButton(bullet, avoid),
    );
  const worstFirst = effects.toSorted((a, b) => b.broken - a.broken);
  return firstCards(worstFirst, draw, size);
}

/** The version of a bullet's guards. They are not part of the bullet's own. */
const kinds = (own) => Object.fromEntries(own.map((guard) => [guard.command, guard.remind]));

/** One bullet's guards. */
export function guardList(own) {
  const { bullet: id, status, denials, last_denial } = own[0];
  const remove = (command) => async () => {
    await call("unguard", { id, commands: [command], seen_guards: kinds(own) });
    tell("Removed the guard for ", code(command), ".");
    refresh();
  };
  const row = (guard) =>
    div(
      { class: "decision short" },
      guardText(guard, status === "active"),
      actions(action("Remove", remove(guard.command), { "aria-label": `Remove ${guard.command}` })),
    );
  return [
    own.map(row),
    status !== "active" && p({ class: "caution" }, `Not in force: the bullet is ${status}.`),
    denials > 0 && note(`Stopped ${count(denials, "call")}, the last `, ago(last_denial), "."),
  ];
}

/** `words` is the report's suggestion. Where it has none, it suggests a reminder. */
export function guardButton(id, words) {
  return action("Guard…", () => guard(id, words), { "aria-label": `Guard ${id}` });
}

async function guard(id, words) {
  const current = async () => ({
    ...(await call("show", { id })),
    own: await call("guards", { id }),
  });
  const version = ({ updated, own }) => ({ seen: updated, seen_guards: kinds(own) });
  const state = (bullet) =>
    cards([[summary(bullet), bullet.own.map((each) => guardText(each, true))]]);
  const opened = await current();
  const command = html.input({
    value: words,
    required: true,
    autofocus: true,
    autocomplete: "off",
  });
  const kind = select("kind", KINDS, words === "" ? "remind" : "deny");
  async function save(seen) {
    await call("guard", {
      id,
      commands: [command.value],
      remind: kind.value === "remind",
      ...seen,
    });
    tell("Guarded ", idLink(id), ".");
  }
  const fields = [
    state(opened),
    field("Command", command),
    note(prose("Words such as `git push --force`. Others may come between them in the call.")),
    field("Action", kind),
    note(
      `It holds in ${opened.project ? "the whole project" : "every project"}, and approves the bullet as it is worded.`,
    ),
  ];
  const compare = (now) => [
    p(`Not saved: ${id} has changed in the meantime. Save again to guard this:`),
    state(now),
  ];
  dialog(`Guard ${id}`, (close) =>
    editor(fields, close, { seen: version(opened), version, save, current, compare }),
  );
}
