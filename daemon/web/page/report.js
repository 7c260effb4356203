// The lists of `sleeptime report`, for the overview.

import { html } from "./dom.js";
import { brokenLessons } from "./guards.js";
import { badge, empty, firstCards, idLink, meta, note, section, textLink } from "./parts.js";
import { ago, count, number, prose, shortName } from "./wording.js";

const VERDICTS = {
  rarer: ["rarer", "helpful"],
  commoner: ["commoner", "harmful"],
  unclear: ["no clear change", "plain"],
  "too few": ["too few to judge", "plain"],
};

export function findings({ projects, recurring, requests, effects, guarded }) {
  const where = ({ project }) => project && projects.length > 1 && shortName(project);
  const lesson = (each, ...facts) => [
    textLink(each.bullet, each.lesson),
    meta(idLink(each.bullet), each.status && badge(each.status), where(each), ...facts),
  ];
  const failure = (each) => [
    errorLine(each),
    meta(
      html.strong(`${count(each.calls, "call")} in ${count(each.sessions, "session")}`),
      where(each),
      each.last > 0 && ["last ", ago(each.last)],
      !each.cured && badge("no cure known", "held"),
      each.bullet && [idLink(each.bullet), " ", badge(each.status)],
    ),
    each.cured && html.div({ class: "other" }, textLink(each.bullet, each.lesson)),
  ];
  const effect = (each) =>
    lesson(
      each,
      badge(...VERDICTS[each.verdict]),
      `${share(each.before)}, then ${share(each.since)}`,
    );
  const list = (id, heading, items, draw, size = 3) =>
    items.length > 0 && section(id, heading, firstCards(items, draw, size));
  const broken = effects.filter((each) => each.broken);
  const rated = effects.filter((each) => each.before);
  const heading = "Failures that keep coming";
  return [
    list("recurring", heading, recurring, failure, 5) ||
      section("recurring", heading, empty("No failure keeps coming.")),
    !effects.length &&
      recurring.some((each) => each.bullet) &&
      note(prose("No log shows an agent being given these lessons yet: see `sleeptime connect`.")),
    broken.length > 0 &&
      section("broken", "Given, and still broken", brokenLessons(broken, guarded, 3)),
    list("requests", "What you keep having to say", requests, (each) =>
      lesson(each, count(each.sessions, "session")),
    ),
    list("effects", "Sessions with the failure, before and since its lesson", rated, effect),
  ];
}

function errorLine({ commands: [command], error }) {
  const named = command ? `${command}: ` : "";
  return html.pre(html.strong(named), error.startsWith(named) ? error.slice(named.length) : error);
}

const share = ({ hit, sessions }) => `${number(hit)} of ${number(sessions)}`;
