// Draws the page that the address names.

import { enter } from "./api.js";
import { bullet } from "./bullet.js";
import { compact } from "./compact.js";
import { context } from "./context.js";
import { fill } from "./dom.js";
import { guards } from "./guards.js";
import { overview } from "./overview.js";
import { empty, problem, refresh, title } from "./parts.js";
import { playbook } from "./playbook.js";
import { review } from "./review.js";
import { team } from "./team.js";

const PAGES = new Map(
  Object.entries({ "": overview, playbook, bullet, review, guards, team, context, compact }),
);
const main = document.querySelector("main");
let latest = 0;

const missing = () => [title("No such page"), empty("Choose one from the top of the window.")];

/** Returns whether it was drawn: a slow page must not replace the one asked for after it. */
async function draw() {
  const turn = ++latest;
  main.ariaBusy = "true";
  await enter();
  const [, name, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
  let body;
  try {
    body = await (PAGES.get(name) ?? missing)(Object.fromEntries(new URLSearchParams(query)));
  } catch (error) {
    body = [title("This page cannot be shown"), problem(error.message)];
  }
  if (turn !== latest) return false;
  fill(main, body).ariaBusy = null;
  document.title = `${main.querySelector("h1").textContent} · sleeptime`;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#/${name === "bullet" ? "playbook" : name}` ? "page" : null;
  }
  return true;
}

addEventListener("hashchange", async () => {
  const menu = document.activeElement.closest("select")?.id; // the arrow keys go on choosing
  if (!(await draw())) return;
  scrollTo(0, history.state?.scrolled ?? 0);
  (document.getElementById(menu) ?? main.querySelector("h1")).focus({ preventScroll: true });
});

// Pages are drawn too late for the browser to find the place again after Back.
history.scrollRestoration = "manual";

function clicked(event) {
  // By a double click's second half, another row may have slid under the pointer.
  if (event.detail > 1 && event.target.closest("button, .cards a")) {
    event.preventDefault();
    event.stopPropagation();
    return;
  }
  const link = event.target.closest("a");
  if (link) history.replaceState({ scrolled: scrollY }, "");
  if (link?.hash === location.hash) refresh();
}

addEventListener("click", clicked, { capture: true });

addEventListener("refresh", async () => {
  // Focus goes to the heading, not the next button: a second Enter must approve nothing unread.
  const heading = document.activeElement.closest("section")?.querySelector("h2").id;
  if (!(await draw())) return;
  (document.getElementById(heading) ?? main.querySelector("h1")).focus({ preventScroll: true });
});

draw();
