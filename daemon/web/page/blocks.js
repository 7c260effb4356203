// The blocks of the context page, and their editor.

import { call } from "./api.js";
import { html } from "./dom.js";
import {
  action,
  actions,
  attempt,
  badge,
  cancel,
  cards,
  dialog,
  empty,
  field,
  meta,
  note,
  refresh,
  section,
  tell,
} from "./parts.js";
import { number, projectName } from "./wording.js";

const { button, div, input, p } = html;

// A block's limit counts characters, where a string's length counts an emoji twice.
const size = (value, limit) => `${number([...value].length)} of ${number(limit)} characters`;

export function blocks(project, revised) {
  // Agents write to blocks too, so the editor starts from the value as it is now.
  async function open({ id, label }) {
    const current = (await call("trial", { project })).blocks.find(([block]) => block.id === id);
    if (!current) throw new Error(`${label} has been deleted in the meantime.`);
    edit(...current);
  }
  const card = ([block]) =>
    div(
      { class: "decision" },
      div(
        p(html.strong(block.label), " ", block.read_only && badge("read-only")),
        block.description && p(block.description),
        meta(
          projectName(block.project),
          size(block.value, block.limit),
          block.agents.length > 0 && `only for ${block.agents.join(", ")}`,
        ),
      ),
      actions(action("Edit", () => open(block), { "aria-label": `Edit ${block.label}` })),
    );
  const taken = revised.filter(([b]) => (b.project ?? "") === project).map(([b]) => b.label);
  const fresh = { project, value: "", description: "", limit: 2000, read_only: !project };
  return section(
    "blocks",
    "Edit blocks",
    revised.length
      ? cards(revised.map(card))
      : empty("No blocks yet. Add one for what is true now, such as a project’s facts."),
    actions(action("Add a block", () => edit(fresh, "", taken))),
  );
}

function edit(block, revision, taken = []) {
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
  dialog(block.label ? `Edit ${block.label}` : "Add a block", (close) => {
    async function save() {
      const name = block.label ?? label.value.trim();
      if (taken.includes(name)) throw new Error(`There is a block ${name} already. Edit that one.`);
      await call("set_block", {
        label: name,
        project: block.project ?? "",
        value: value.value,
        description: description.value,
        read_only: locked.checked,
        revision,
      });
      close();
      tell(`Saved ${name}.`);
      refresh();
    }
    return html.form(
      { onsubmit: attempt(save) },
      !block.label && field("Label", label),
      field("Value", value),
      used,
      field("Description", description),
      html.label({ class: "check" }, locked, "Read-only for agents and jobs"),
      actions(button({ class: "primary" }, "Save"), cancel(close)),
    );
  });
}
