// Review: what waits for a person's judgement.

import { call } from "./api.js";
import { html } from "./dom.js";
import {
  action,
  actions,
  addCautions,
  cards,
  change,
  empty,
  firstCards,
  idLink,
  meta,
  note,
  paged,
  projectMenu,
  refresh,
  section,
  stillFailing,
  summary,
  tell,
  textLink,
  title,
} from "./parts.js";
import { ago, number, projectName, prose } from "./wording.js";

const { div, p, span } = html;

const WORST = 100;

export async function review(params) {
  const project = params.project || undefined;
  const page = (key, operation, status) =>
    paged(operation, { project, status }, "review", params, key);
  const { projects } = await call("facets");
  const held = await page("held", "browse", "held");
  const recurring = await call("recurring", { project, limit: WORST });
  const conflicts = await page("conflicts", "conflicts");
  const candidates = await page("candidates", "browse", "candidate");
  await addCautions(conflicts.pairs.flat());

  const queue = (key, heading, total, { about, none }, list) =>
    section(
      key,
      [heading, " ", span({ class: "count" }, number(total))],
      total ? [note(about), list] : empty(none),
    );
  return [
    title("Review", "What waits for your judgement. Open a bullet to see its evidence."),
    projectMenu("review", projects, project),
    queue(
      "held",
      "Held",
      held.total,
      {
        about: "No agent gets these until you approve them. Text in a log may be anyone’s.",
        none: "Nothing is held. A lesson that brings in a URL, an install or a command waits here.",
      },
      [cards(held.bullets.map(waiting)), held.pager],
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
        about:
          "Of a contradiction, agents get only one side: retire the wrong one. Of a doubtful pair, they get both.",
        none: "No contradictions are known. Compacting looks for them.",
      },
      [cards(conflicts.pairs.map(dispute)), conflicts.pager],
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
      [cards(candidates.bullets.map(waiting)), candidates.pager],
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
  return [
    textLink(id, content),
    meta(idLink(id), projectName(project), stillFailing(recurred, told), ["last ", ago(at)]),
  ];
}

function dispute(pair) {
  const side = (bullet) => div(summary(bullet), actions(change("Retire", bullet)));
  const [first, second] = pair.map((bullet) => bullet.id);
  const verdict = (text, verdict) =>
    action(text, async () => {
      await call("judge_pair", { first, second, verdict, seen: pair.map((b) => b.updated) });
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
