// Overview: what is new, how things have moved, and whether the jobs run.

import { call } from "./api.js";
import { html } from "./dom.js";
import {
  address,
  badge,
  cards,
  empty,
  firstCards,
  note,
  section,
  summary,
  table,
  title,
} from "./parts.js";
import { dayOf, plot, spans, today } from "./plot.js";
import { ago, count, number, prose } from "./wording.js";

const { a, code, div, p, span, strong } = html;

export async function overview() {
  // Kept for the tab's life, so that coming back to this page does not empty the list.
  const since = Number((sessionStorage.since ??= await call("visit")));
  const status = await call("status");
  const trends = await call("overview", { since, limit: 4 });
  return [
    title("Overview", [
      "What sleeptime has learned from your agents’ logs. ",
      a({ href: address("context") }, "See exactly what an agent is given."),
    ]),
    tiles(status),
    div(
      { class: "columns" },
      section("failures", "Repeated failures", failures(trends.failures)),
      section("size", "Playbook size", size(trends.sizes)),
      section("spend", "Model spend", spend(trends, status.model)),
    ),
    div(
      { class: "columns wide" },
      section(
        "learned",
        since ? "Learned since your last visit" : "Learned so far",
        learned(trends.learned, since, status),
      ),
      section("health", "Health", health(status)),
    ),
  ];
}

function tiles(status) {
  const tile = (name, value, detail, href) =>
    (href ? a : div)({ class: "tile", href }, span(name), strong(number(value)), span(detail));
  const { bullets, held, candidates, sessions, failed_calls, tool_calls } = status;
  return div(
    { class: "tiles" },
    tile("Active bullets", bullets, "can reach agents", address("playbook", { status: "active" })),
    tile("Held for review", held, `and ${count(candidates, "candidate")}`, address("review")),
    tile("Sessions read", sessions, `${number(status.waiting_sessions)} still to learn from`),
    tile("Failed calls", failed_calls, `of ${count(tool_calls, "tool call")}`),
  );
}

function learned({ total, bullets }, since, status) {
  if (total) {
    const all = address("playbook", { status: "active", order: "changed" });
    const more = total > bullets.length;
    return [
      cards(bullets.map(summary)),
      more &&
        note(`${number(total - bullets.length)} more. `, a({ href: all }, "See the playbook")),
    ];
  }
  if (!status.sessions) {
    return empty("No logs have been read. Run `sleeptime learn`, which finds your agents’ logs.");
  }
  if (since) return p({ class: "empty" }, "Nothing new. Your last visit was ", ago(since), ".");
  return empty("Nothing yet. A lesson turns active once a second, independent session shows it.");
}

function failures(days) {
  if (!days.length) return empty("No failed calls so far. They show here after `sleeptime learn`.");
  const over = spans(days, days.at(-1).day);
  const total = (key) => number(days.reduce((sum, day) => sum + day[key], 0));
  const said = `${total("repeated")} of ${total("failed")} had an error from an earlier session.`;
  const repeated = over.map((each) => each.sum("repeated"));
  const others = over.map((each) => each.sum("failed") - each.sum("repeated"));
  return [
    note(said),
    plot(`Failed calls over time. ${said}`, over, [
      { name: "Repeated", shape: "bar", tone: "orange", values: repeated },
      { name: "Other failures", shape: "bar", tone: "grey", values: others },
    ]),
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

function health({ daemon, jobs, sources, skipped }) {
  const row = ([name, job]) => [
    [name, job.problem && p({ class: "bad" }, prose(job.problem))],
    ago(job.succeeded),
    job.problem ? badge("problem", "harmful") : badge("OK", "active"),
  ];
  const folded = (heading, items, draw) =>
    items.length > 0 && html.details(html.summary(heading), firstCards(items, draw));
  const down = "It learns only on `sleeptime learn`. `sleeptime service install` keeps it running.";
  return div(
    { class: "panel" },
    p(daemon ? badge("daemon running", "active") : badge("daemon not running", "held")),
    !daemon && note(prose(down)),
    Object.keys(jobs).length > 0 &&
      table(["Job", "Last success", "State"], Object.entries(jobs).map(row)),
    folded(`${count(sources.length, "source")} followed`, sources, ({ path }) => code(path)),
    folded(span({ class: "bad" }, `${number(skipped.length)} skipped`), skipped, (each) => [
      code(each.path),
      note(prose(each.reason)),
    ]),
  );
}
