// Plots over days. They are drawn at the size that they are shown, so their text never scales.

import { fill, html, svg } from "./dom.js";
import { table } from "./parts.js";
import { number } from "./wording.js";

const [HEIGHT, TOP, BOTTOM, LEFT, RIGHT] = [170, 14, 146, 42, 6];
const DAY = 86_400_000;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const dayOf = (date) => Math.floor(new Date(date) / DAY);
export const today = () => dayOf(Date.now());

function dayName(day, brief = false) {
  const date = new Date(day * DAY);
  const thisYear = date.getUTCFullYear() === new Date().getUTCFullYear();
  const year = brief || thisYear ? undefined : "numeric";
  return date.toLocaleDateString("en", { timeZone: "UTC", month: "short", day: "numeric", year });
}

/** Rows in at most 45 spans of days, which end on a day and cover a fortnight or more. */
export function spans(rows, last) {
  const days = Math.max(last - rows[0].day + 1, 14);
  const width = days <= 45 ? 1 : 7 * Math.ceil(days / 7 / 45);
  const size = Math.ceil(days / width);
  return Array.from({ length: size }, (_, place) => {
    const day = last + 1 - (size - place) * width;
    const within = rows.filter((row) => row.day >= day && row.day < day + width);
    const sum = (key) => within.reduce((total, row) => total + row[key], 0);
    return { day, width, rows: within, sum };
  });
}

/** Round whole numbers from 0 to the highest value or just past it. */
function ticks(highest) {
  const rough = Math.max(highest / 4, 1);
  const unit = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * unit >= rough) * unit;
  return Array.from({ length: Math.ceil(Math.max(highest, 1) / step) + 1 }, (_, n) => n * step);
}

/**
 * A plot with its key, and its numbers as a table. Each of `series` has a name, a tone, a value for
 * each span and a shape: "bar" (stacked), "line", "mark" (above the plot) or "limit".
 */
export function plot(label, spans, series) {
  const canvas = svg.svg({ role: "img", "aria-label": label, height: HEIGHT });
  const frame = html.div({ class: "plot" }, canvas);
  new ResizeObserver(() => fill(canvas, drawing(frame.clientWidth, spans, series))).observe(frame);
  const [{ width }] = spans;
  const rows = spans.flatMap((span, place) =>
    span.rows.length ? [[dayName(span.day), ...series.map((s) => number(s.values[place]))]] : [],
  );
  return [
    frame,
    html.div(
      { class: "key" },
      series.map(({ name, tone, shape }) => html.span(html.i({ class: `${shape} ${tone}` }), name)),
    ),
    html.details(
      html.summary(`Numbers, by ${width === 1 ? "day" : width === 7 ? "week" : `${width} days`}`),
      table([width === 1 ? "Day (UTC)" : "From", ...series.map((each) => each.name)], rows),
    ),
  ];
}

function drawing(width, spans, series) {
  if (width <= LEFT + RIGHT) return [];
  const bars = series.filter((each) => each.shape === "bar");
  const stacked = (some, place) => some.reduce((sum, each) => sum + each.values[place], 0);
  const heights = series.filter((each) => each.shape !== "mark").flatMap((each) => each.values);
  const levels = ticks(Math.max(...heights, ...spans.map((_, place) => stacked(bars, place))));
  const slot = (width - LEFT - RIGHT) / spans.length;
  const x = (place) => LEFT + place * slot;
  const y = (value) => BOTTOM - (value / levels.at(-1)) * (BOTTOM - TOP);
  const across = (value, kind) =>
    svg.path({ class: kind, d: `M${LEFT} ${y(value)}H${x(spans.length)}` });

  const shapes = {
    bar: (each) =>
      each.values.map((value, place) => {
        const below = stacked(bars.slice(0, bars.indexOf(each)), place);
        const box = { x: x(place + 0.12), y: y(below + value), width: slot * 0.76 };
        return (
          value > 0 && svg.rect({ ...box, height: y(0) - y(value), class: `bar ${each.tone}` })
        );
      }),
    line: ({ values, tone }) => {
      const steps = values.map((value, place) => `V${y(value)}H${x(place + 1)}`).join("");
      return [
        svg.path({ class: `area ${tone}`, d: `M${LEFT} ${BOTTOM}${steps}V${BOTTOM}` }),
        svg.path({ class: `line ${tone}`, d: `M${LEFT} ${y(values[0])}${steps}` }),
      ];
    },
    mark: ({ values, tone }) =>
      values.map((value, place) => {
        const d = `M${x(place + 0.5)} ${BOTTOM}V10l-4 -7h8l-4 7`;
        return value > 0 && svg.path({ class: `mark ${tone}`, d });
      }),
    limit: ({ values, tone }) => across(values[0], `limit ${tone}`),
  };
  const last = spans.length - 1;
  const dated = [
    [0, 0, "start"],
    [last >> 1, 0.5, "middle"],
    [last, 1, "end"],
  ];
  return [
    levels.map((level) => [
      across(level, "grid"),
      svg.text({ x: LEFT - 7, y: y(level) + 4, "text-anchor": "end" }, SHORT.format(level)),
    ]),
    dated.map(([place, shift, anchor]) => [
      svg.path({ class: "tick", d: `M${x(place + 0.5)} ${BOTTOM}v5` }),
      svg.text(
        { x: x(place + shift), y: HEIGHT - 5, "text-anchor": anchor },
        dayName(spans[place].day, anchor === "middle"),
      ),
    ]),
    series.map((each) => shapes[each.shape](each)),
  ];
}
