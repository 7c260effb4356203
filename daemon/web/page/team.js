// Team: each checkout's shared playbook, and sharing a bullet.

import { call, share } from "./api.js";
import { fill, html } from "./dom.js";
import {
  action,
  address,
  badge,
  decided,
  dialog,
  editor,
  empty,
  field,
  firstCards,
  guardText,
  meta,
  note,
  problem,
  refresh,
  section,
  select,
  tell,
  title,
} from "./parts.js";
import { prose } from "./wording.js";

const { a, code, div, p, pre } = html;

/** The checkouts of a project or of all. They include the one that `sleeptime ui` runs in. */
export async function checkouts(project) {
  const all = await call("checkouts", { here: localStorage.folder });
  return all.filter((each) => !project || each.project === project);
}

/** Some checkouts' items, each once: a yes counts for all clones of a repository. */
export function sharedItems(checkouts) {
  const items = checkouts.flatMap(({ folder, project, file }) =>
    file.items.map((item) => [item.key, { ...item, folder, project }]),
  );
  return [...new Map(items).values()];
}

export const unapproved = (checkouts) => sharedItems(checkouts).filter((item) => item.waiting);

export async function team() {
  const files = (await checkouts()).filter((each) => each.file.path);
  const listing = (checkout, place) => {
    const { path, problem: fault, skipped } = checkout.file;
    const items = sharedItems([checkout]).toSorted((a, b) => b.waiting - a.waiting);
    return section(
      `file-${place}`,
      checkout.project,
      note("To reword or unshare an item, change or delete it in ", code(path), " and commit it."),
      fault && problem(fault),
      items.length ? firstCards(items, teamItem, 25) : empty("It has no items."),
      skipped.map((text) => note(`Not given to agents: ${text}`)),
    );
  };
  const none =
    "No known checkout has a team playbook. Open an active bullet and choose “Share…”, or run `sleeptime ui` in a checkout that has one.";
  return [
    title("Team", "Lessons that are committed with a repository, for every teammate’s agents."),
    files.length ? files.map(listing) : empty(none),
  ];
}

export function teamItem({ id, key, folder, project, content, section, guards, risk, waiting }) {
  const [verb, done] = waiting ? ["Approve", "Approved"] : ["Revoke", "Took back your yes to"];
  async function decide() {
    await call("approve_shared", { folder, keys: [key], approved: waiting });
    tell(`${done} ${id}.`);
    refresh();
  }
  const why = risk
    ? `Held, since ${risk}.`
    : "Agents get its text, but its guards are not in force.";
  return decided(
    [
      p({ class: "text" }, prose(content)),
      guards.map((guard) => guardText(guard, !waiting)),
      meta(id, waiting ? badge("waits for your yes", "held") : badge("active"), project, section),
      waiting && p({ class: "caution" }, prose(why)),
    ],
    (risk || guards.length > 0) && action(verb, decide, { "aria-label": `${verb} ${id}` }),
  );
}

export async function shareDialog({ id, project }) {
  const folders = (await checkouts(project)).map(({ folder }) => [folder, folder]);
  if (!folders.length) {
    throw new Error(`No checkout of ${project} is known here. Run \`sleeptime ui\` in one.`);
  }
  const menu = select("checkout", folders);
  const why = html.input({ autocomplete: "off", placeholder: "In place of the reason above" });
  const current = () => call("draft_shared", { folder: menu.value, ids: [id] });
  const preview = div();
  const form = { version: (draft) => draft.key, save, current, compare, verb: "Share" };
  menu.onchange = look;
  await look();
  async function look() {
    const folder = menu.value;
    const draft = await current().catch((error) => error);
    if (folder !== menu.value) return;
    form.seen = draft.key ?? "";
    fill(preview, draft.key ? added(draft) : problem(draft.message));
  }
  async function save(seen) {
    await share({ folder: menu.value, ids: [id], why: why.value, seen });
    tell("Shared. Read the file, and commit it. ", a({ href: address("team") }, "See its items"));
  }
  function compare(now) {
    fill(preview, added(now));
    return p("Not shared: the bullet or the file has changed in the meantime. Read it again.");
  }
  const fields = [
    field("Checkout", menu),
    preview,
    field("Why, for whoever reviews it", why),
    note("This retires your own bullet, so that the file alone decides."),
  ];
  dialog(`Share ${id}`, (close) => editor(fields, close, form));
}

/** What a draft adds: the line with its item's id, and those indented under it. */
function added({ path, old, new: text, ids }) {
  const [id] = Object.values(ids);
  if (text === old) return note(code(path), ` has it already, as ${id}.`);
  const [lines] = text.match(new RegExp(`^- [^\\n]*<!-- ${id}[^\\n]*(\\n  - [^\\n]*)*`, "m"));
  return [note("This adds to ", code(path), ":"), div({ class: "quote" }, pre(lines))];
}
