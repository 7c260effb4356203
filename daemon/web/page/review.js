// Review: what waits for a person's judgement.

import { call } from "./api.js";
import { html } from "./dom.js";
import {
  PAGE,
  action,
  actions,
  cards,
  change,
  empty,
  firstCards,
  idLink,
  meta,
  note,
  offsetOf,
  pager,
  refresh,
  section,
  summary,
  tell,
  title,
} from "./parts.js";
import { ago, count, number, projectName, prose } from "./wording.js";

const { div, p, span } = html;

const WORST = 100;

export async function review(params) {
  const page = (key) => ({ offset: offsetOf(params, key), limit: PAGE });
  const held = await call("browse", { status: "held", ...page("held") });
  const recurring = await call("recurring", { limit: WORST });
  const conflicts = await call("conflicts", page("conflicts"));
  const candidates = await call("browse", { status: "candidate", ...page("candidates") });

  const queue = (key, heading, total, { about, none }, list) =>
    section(
      key,
      [heading, " ", span({ class: "count" }, number(total))],
      total ? [note(about), list] : empty(none),
    );
  const paged = (key, total, items) => [cards(items), pager("review", params, key, total)];
  return [
    title("Review", "What waits for your judgement. A bullet’s id leads to its evidence."),
    queue(
      "held",
      "Held",
      held.total,
      {
        about: "No agent gets these until you approve them. Text in a log may be anyone’s.",
        none: "Nothing is held. A lesson that brings in a URL, an install or a command waits here.",
      },
      paged("held", held.total, held.bullets.map(waiting)),
    ),
    queue(
      "recurring",
      "Told, and still happening",
      recurring.length,
      {
        about:
          "Agents were told, and the error came anyway. Fix it at the source: the script, the tool or the setup.",
        none: "No error has come back after its lesson. `sleeptime connect` gets lessons to an agent.",
      },
      [
        firstCards(recurring, unheeded),
        recurring.length === WORST && note(`These are the worst ${WORST}.`),
      ],
    ),
    queue(
      "conflicts",
      "Conflicts",
      conflicts.total,
      {
        about: "Of a contradiction, agents get only one side: retire the wrong one. Of a doubtful pair, they get both.",
        none: "No contradictions are known. Compacting looks for them.",
      },
      paged("conflicts", conflicts.total, conflicts.pairs.map(dispute)),
    ),
    queue(
      "candidates",
      "Candidates",
      candidates.total,
      {
        about:
          "Agents get one only when its very error comes again. A second session makes it active, and so can you.",
        none: "No candidates. After `sleeptime learn`, a lesson seen in only one session waits here.",
      },
      paged("candidates", candidates.total, candidates.bullets.map(waiting)),
    ),
  ];
}

function decided(body, ...buttons) {
  return div({ class: "decision" }, div(body), actions(buttons));
}

function waiting(bullet) {
  const why = p({ class: bullet.status === "held" ? "caution" : "note" }, prose(bullet.reason));
  return decided([summary(bullet), why], change("Approve", bullet), change("Retire", bullet));
}

function unheeded({ id, project, content, told, recurred, at }) {
  const score = `came back in ${number(recurred)} of ${count(told, "session")} that were told`;
  return [
    p({ class: "text" }, prose(content)),
    meta(idLink(id), projectName(project), span({ class: "bad" }, score), [
      "most recently ",
      ago(at),
    ]),
  ];
}

function dispute(pair) {
  const side = (bullet) => div(summary(bullet), actions(change("Retire", bullet)));
  const [first, second] = pair.map((bullet) => bullet.id);
  const verdict = (text, verdict) =>
    action(text, async () => {
      await call("judge_pair", { first, second, verdict });
      tell(`Noted as ${verdict}.`);
      refresh();
    });
  const doubtful = !pair[0].conflicts.includes(second) && !pair[1].conflicts.includes(first);
  return [
    div({ class: "pair" }, pair.map(side)),
    doubtful && note("Doubtful: these may say the same, or the opposite."),
    actions(
      doubtful && verdict("Merge", "same"),
      doubtful && verdict("They conflict", "opposite"),
      verdict("Keep both", "distinct"),
    ),
  ];
}
