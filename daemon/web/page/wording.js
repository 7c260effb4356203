// How numbers, times and texts read.

import { html } from "./dom.js";

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const projectName = (project) => project ?? "Every project";

export const scope = ({ project, folder }) =>
  folder ? `${project}, only in ${folder}/` : projectName(project);

export const shortName = (project) => project.split("/").at(-1) || project;

/** A text with its `code` set apart. */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, place) => (place % 2 ? html.code(part) : part));
}

export function when(moment) {
  if (!moment) return "at an unknown time";
  return new Date(moment * 1000).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" });
}

export function ago(moment) {
  if (!moment) return "never";
  const seconds = Date.now() / 1000 - moment;
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
  ];
  const [unit, size] = units.find(([, size]) => seconds >= size) ?? [];
  const words = unit ? `${count(Math.floor(seconds / size), unit)} ago` : "just now";
  return html.time({ title: when(moment) }, words);
}
