// The blocks of the context page, and their editor.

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
  meta,
  note,
  refresh,
  section,
  tell,
} from "./parts.js";
import { number, projectName, prose } from "./wording.js";

const { input, p } = html;

// A block's limit counts characters, where a string's length counts an emoji twice.
const size = (value, limit) => `${number([...value].length)} of ${number(limit)} characters`;

const sharing = ({ agents }) => agents.length > 0 && `only for ${agents.join(", ")}`;

/** The block that has a label now, if one does. */
async function labelled(project, label) {
  const all = await call("blocks", { project: project ?? "" });
  return all.find((block) => block.label === label && block.project === project);
}

export function blocks(project, shown) {
  // Agents write to blocks too, so the editor starts from the value as it is now.
  async function open({ project, label }) {
    const current = await labelled(project, label);
    if (!current) throw new Error(`${label} has been deleted in the meantime.`);
    edit(current);
  }
  async function remove({ project, label, updated }) {
    await call("delete_block", { project: project ?? "", label, seen: updated });
    tell(prose(`Deleted ${label}. \`sleeptime undo\` brings it back.`));
    refresh();
  }
  const card = (block) =>
    decided(
      [
        p(html.strong(block.label), " ", block.read_only && badge("read-only")),
        block.description && p(block.description),
        meta(projectName(block.project), size(block.value, block.limit), sharing(block)),
      ],
      action("Edit…", () => open(block), { "aria-label": `Edit ${block.label}` }),
      action("Delete", () => remove(block), { "aria-label": `Delete ${block.label}` }),
    );
  const fresh = {
    project: project || null,
    value: "",
    description: "",
    limit: 2000,
    read_only: !project,
    updated: 0,
  };
  return section(
    "blocks",
    "Edit blocks",
    shown.length
      ? cards(shown.map(card))
      : empty("No blocks yet. Add one for what is true now, such as a project’s facts."),
    actions(action("Add a block", () => edit(fresh))),
  );
}

function edit(block) {
  const label = input({ required: true, autocomplete: "off" });
  const description = input({ value: block.description, autocomplete: "off" });
  const value = html.textarea({ rows: 9, oninput: recount });
  const locked = input({ type: "checkbox", checked: block.read_only });
  const used = note();
  function recount() {
    used.textContent = size(value.value, block.limit);
  }
  value.value = block.value;
  recount();
  const name = () => block.label ?? label.value.trim();
  const draft = () => ({
    value: value.value,
    description: description.value,
    read_only: locked.checked,
  });
  const opened = draft();
  // A block that exists gets only what was changed here. One that was deleted is made as it was.
  async function save(seen) {
    const changed = Object.entries(draft()).filter(([key, now]) => now !== opened[key]);
    const { limit, agents } = block;
    const values = seen ? Object.fromEntries(changed) : { ...draft(), limit, agents };
    await call("set_block", { label: name(), project: block.project ?? "", seen, ...values });
    tell(`Saved ${name()}.`);
  }
  function compare(now) {
    if (!now) return p(`Not saved: there is no block ${name()} now. Save again to make it.`);
    const why = block.label ? "has changed in the meantime" : "exists already";
    return [
      p(`Not saved: ${name()} ${why}. Save again to write over this:`),
      html.pre(now.value),
      meta(now.description, now.read_only && badge("read-only"), sharing(now)),
    ];
  }
  const fields = [
    !block.label && field("Label", label),
    field("Value", value),
    used,
    field("Description", description),
    html.label({ class: "check" }, locked, "Read-only for agents and jobs"),
  ];
  const current = () => labelled(block.project, name());
  dialog(block.label ? `Edit ${block.label}` : "Add a block", (close) =>
    editor(fields, close, { seen: block.updated, save, current, compare }),
  );
}
