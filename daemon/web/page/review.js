// Review: what waits for a person's judgement.

import { call } from "./api.js";
import { editButton } from "./bullet.js";
import { html } from "./dom.js";
import { guardButton } from "./guards.js";
import {
  action,
  actions,
  addCautions,
  cards,
  change,
  decided,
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
import { checkouts, teamItem, unapproved } from "./team.js";
import { ago, number, projectName, prose } from "./wording.js";

const { div, p, span } = html;

const WORST = 100;

export async function review(params) {
  const project = params.project || undefined;
  const page = (key, operation, status) =>
    paged(operation, { project, status }, "review", params, key);
  const { projects } = await call("facets");
  const held = await page("held", "undecided");
  const shared = unapproved(await checkouts(project));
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
    shared.length > 0 &&
      queue(
        "shared",
        "From your team",
        shared.length,
        { about: "Anyone who can commit may have written these. A change asks again." },
        firstCards(shared, teamItem),
      ),
    queue(
      "held",
      "Lessons to decide",
      held.total,
      {
        about: "None turns active until you approve it. Text in a log may be anyone’s.",
        none: "Nothing is held. Risky lessons wait here, and so does what may be a rule of yours.",
      },
      [cards(held.bullets.map(waiting)), held.pager],
    ),
    queue(
      "recurring",
      "Told, and still happening",
      recurring.length,
      {
        about:
          "Agents were told, and the error came anyway. Fix the script, the tool or the setup, or set a guard.",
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
          "Agents get one only when its very error comes again. You can make it active, and so can a second session unless it repeats outside text.",
        none: "No candidates. After `sleeptime learn`, a lesson seen in only one session waits here.",
      },
      [cards(candidates.bullets.map(waiting)), candidates.pager],
    ),
  ];
}

function waiting(bullet) {
  const why = p({ class: bullet.status === "held" ? "caution" : "note" }, prose(bullet.reason));
  const raised = !bullet.project && bullet.author === "builtin";
  return decided(
    [summary(bullet), why],
    change("Approve", bullet, raised ? "Give to every project" : undefined),
    change("Retire", bullet, raised ? "Keep where it is" : undefined),
    editButton(bullet),
  );
}

function unheeded({ id, project, content, told, recurred, at }) {
  const facts = [idLink(id), projectName(project), stillFailing(recurred, told)];
  return decided([textLink(id, content), meta(...facts, ["last ", ago(at)])], guardButton(id));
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
