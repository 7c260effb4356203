// Overview: the report for a project or for all, how things have moved, and whether the jobs run.

import { call } from "./api.js";
import { fill, html } from "./dom.js";
import {
  addCautions,
  address,
  badge,
  cards,
  empty,
  firstCards,
  later,
  note,
  projectMenu,
  section,
  summary,
  table,
  title,
} from "./parts.js";
import { dayOf, plot, spans, today } from "./plot.js";
import { findings } from "./report.js";
import { checkouts, unapproved } from "./team.js";
import { ago, count, number, prose, shortName } from "./wording.js";

const { a, code, div, p, span, strong } = html;

const STARTS_LOW = "The earlier starts low, since a first failure is no repeat.";

export async function overview({ project = "" }) {
  // Kept for the tab's life, so that coming back to this page does not empty the list.
  const since = Number((sessionStorage.since ??= await call("visit")));
  const status = await call("status");
  const { projects } = await call("facets");
  const trends = await call("overview", { project, since, limit: 4 });
  const healthy = section("health", "Health", health(status));
  const shared = unapproved(await checkouts(project)).length;
  if (!(
    status.sessions ||
    projects.some((each) => each.bullets) ||
    trends.sizes.length ||
    shared
  )) {
    return [title("Overview"), firstStep(), div({ class: "boxed" }, healthy)];
  }
  await addCautions(trends.learned.bullets);
  const active = await call("browse", { project: project || null, status: "active", limit: 0 });
  const lists = div();
  const top = later(
    call("report", { project }).then((report) => {
      fill(lists, findings(report));
      return tiles(report, active.total, shared, project);
    }),
  );
  return [
    title("Overview", "What keeps going wrong, whether it is falling, and what waits for you."),
    projectMenu("", projects, project),
    top,
    div(
      { class: "columns" },
      div(
        lists,
        section(
          "learned",
          since ? "Learned since your last visit" : "Learned so far",
          learned(trends.learned, since, project),
        ),
      ),
      div(
        { class: "boxed" },
        section("failures", "Repeated failures", failures(trends.failures)),
        section("size", "Playbook size, all projects", size(trends.sizes)),
        section("spend", "Model spend, all projects", spend(trends, status.model)),
        healthy,
      ),
    ),
  ];
}

function firstStep() {
  return div(
    { class: "panel" },
    p({ class: "large" }, prose("Run `sleeptime learn`, then reload this page.")),
    note(prose("It finds your agents’ logs and reads them. `sleeptime setup` keeps that going.")),
  );
}

function tiles(report, active, shared, project) {
  const { waiting, conflicts, sessions, failed_calls, tool_calls, recurring } = report;
  const tile = (name, value, detail, href) =>
    (href ? a : div)({ class: "tile", href }, span(name), strong(number(value)), span(detail));
  const uncured = recurring.filter((each) => !each.cured).length;
  const playbook = address("playbook", { project, status: "active" });
  const queue = Object.entries({
    lesson: waiting - conflicts,
    conflict: conflicts,
    "team item": shared,
  })
    .flatMap(([noun, size]) => (size ? count(size, noun) : []))
    .join(", ");
  const calls = `of ${count(tool_calls, "call")} in ${count(sessions, "session")}`;
  return div(
    { class: "tiles" },
    tile("Failed calls", failed_calls, calls),
    tile("Recurring failures", recurring.length, `${number(uncured)} with no cure known`),
    tile("Active bullets", active, "can reach agents", playbook),
    tile("Waiting for you", waiting + shared, queue, address("review", project ? { project } : {})),
  );
}

function learned({ total, bullets }, since, project) {
  if (total) {
    const all = address("playbook", { project, status: "active", order: "changed" });
    const more = total > bullets.length;
    return [
      cards(bullets.map(summary)),
      more &&
        note(`${number(total - bullets.length)} more. `, a({ href: all }, "See the playbook")),
    ];
  }
  if (since) return p({ class: "empty" }, "Nothing new. Your last visit was ", ago(since), ".");
  return empty("Nothing yet. A lesson turns active once a second, independent session shows it.");
}

const total = (days, key) => days.reduce((sum, day) => sum + day[key], 0);

/** Repeated failures in 100 tool calls. */
const rate = (days) =>
  Math.round((1000 * total(days, "repeated")) / (total(days, "calls") || 1)) / 10;

/** The rates of the earlier and the later days, split where half of the calls had been made. */
function halves(days) {
  const dated = days.filter((each) => each.day !== null);
  if (dated.length < 2) return null;
  let left = total(dated, "calls") / 2;
  const middle = dated.findIndex((each) => (left -= each.calls) <= 0);
  const split = Math.min(middle + 1, dated.length - 1);
  return `${rate(dated.slice(0, split))}, then ${rate(dated.slice(split))}`;
}

function failures(days) {
  if (!days.length) return empty("No tool calls so far. They show here after `sleeptime learn`.");
  const projects = [...Map.groupBy(days, (each) => each.project)];
  return projects.length > 1 ? byProject(projects) : byDay(days);
}

/** Projects fail at rates of their own, so a plot of them all would show which one was busy. */
function byProject(projects) {
  const worst = projects
    .filter(([, days]) => total(days, "repeated"))
    .sort(([, a], [, b]) => total(b, "repeated") - total(a, "repeated"));
  if (!worst.length) return empty("No call has failed as an earlier session had.");
  const row = ([project, days]) => [
    a({ href: address("", { project }), title: project }, shortName(project)),
    number(total(days, "repeated")),
    halves(days) ?? `${rate(days)}`,
  ];
  return [
    note("Calls that failed as an earlier session had."),
    table(["Project", "Calls", "Per 100"], worst.slice(0, 10).map(row)),
    note("Two rates are the earlier and the later half. ", STARTS_LOW),
    worst.length > 10 && note(`These are the worst 10 of ${number(worst.length)}.`),
  ];
}

function byDay(days) {
  const share = (some) =>
    `${number(total(some, "repeated"))} of ${count(total(some, "calls"), "call")}`;
  const dated = days.filter((each) => each.day !== null);
  const undated = days.filter((each) => each.day === null);
  const apart =
    undated.length > 0 &&
    note(`Not plotted, in logs without times: ${share(undated)} failed as another session had.`);
  if (!dated.length) return apart;
  const over = spans(dated, dated.at(-1).day);
  const trend = halves(dated);
  const said = `${share(dated)} failed as an earlier session had.`;
  return [
    note(said, trend && ` Per 100 calls, earlier and later: ${trend}. ${STARTS_LOW}`),
    plot(`Repeated failures over time. ${said}`, over, [
      {
        name: "Per 100 calls",
        shape: "bar",
        tone: "orange",
        values: over.map((s) => rate(s.rows)),
      },
    ]),
    apart,
  ];
}

function size(days) {
  if (!days.length) return empty("No active bullets yet. Write one with `sleeptime add TEXT`.");
  const over = spans(days, Math.max(today(), days.at(-1).day));
  const said = `${count(days.at(-1).bullets, "active bullet")} now.`;
  let level = 0;
  const sizes = over.map((each) => (level = each.rows.at(-1)?.bullets ?? level));
  return [
    note(said),
    plot(`Active bullets over time. ${said}`, over, [
      { name: "Active bullets", shape: "line", tone: "blue", values: sizes },
      {
        name: "Compacted",
        shape: "mark",
        tone: "green",
        values: over.map((s) => s.sum("compacted")),
      },
    ]),
  ];
}

function spend({ spend, daily_tokens }, model) {
  const days = spend
    .map((each) => ({ ...each, day: dayOf(each.day) }))
    .filter((each) => each.day > today() - 30);
  if (!days.length) {
    return empty(
      model
        ? `No calls to \`${model.name}\` in 30 days. It may use ${number(daily_tokens)} tokens a day.`
        : "No model is named, so nothing is sent or spent. To use one, set `SLEEPTIME_MODEL`.",
    );
  }
  const over = spans(days, Math.max(today(), days.at(-1).day));
  const [tokens, dollars] = ["tokens", "dollars"].map(over.at(-1).sum);
  const price = dollars >= 0.005 ? ` ($${dollars.toFixed(2)})` : "";
  const said = `${number(tokens)} of ${number(daily_tokens)} tokens today${price}.`;
  return [
    note(said),
    plot(`The model’s tokens each day. ${said}`, over, [
      { name: "Tokens", shape: "bar", tone: "blue", values: over.map((s) => s.sum("tokens")) },
      { name: "Daily budget", shape: "limit", tone: "red", values: over.map(() => daily_tokens) },
    ]),
  ];
}

function health({ daemon, jobs, sources, skipped, waiting_sessions }) {
  const row = ([name, job]) => [
    [name, job.problem && p({ class: "bad" }, prose(job.problem))],
    ago(job.succeeded),
    job.problem ? badge("problem", "harmful") : badge("OK", "active"),
  ];
  const folded = (heading, items, draw) =>
    items.length > 0 && html.details(html.summary(heading), firstCards(items, draw));
  const down = "It learns only on `sleeptime learn`. `sleeptime service install` keeps it running.";
  return div(
    p(daemon ? badge("daemon running", "active") : badge("daemon not running", "held")),
    !daemon && note(prose(down)),
    waiting_sessions > 0 && note(`${count(waiting_sessions, "session")} still to learn from.`),
    Object.keys(jobs).length > 0 &&
      table(["Job", "Last success", "State"], Object.entries(jobs).map(row)),
    folded(`${count(sources.length, "source")} followed`, sources, ({ path }) => code(path)),
    folded(span({ class: "bad" }, `${number(skipped.length)} skipped`), skipped, (each) => [
      code(each.path),
      note(prose(each.reason)),
    ]),
  );
}
