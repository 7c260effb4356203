// Calls to the operations, and the token that they take.

const LOCKED =
  "This browser is not let in. Open the latest link that `sleeptime ui` printed: each works once.";
const STOPPED = "The dashboard does not answer. Start `sleeptime ui` again, and open its new link.";

async function post(path, secret, body) {
  const headers = { Authorization: `Bearer ${secret}`, "Content-Type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body }).catch(() => {
    throw new Error(STOPPED);
  });
  if (response.status === 401) throw new Error(LOCKED);
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.message);
  return answer;
}

/** Perform an operation. It throws an Error whose message is for the user. */
export function call(operation, values = {}) {
  return post(`v1/${operation}`, localStorage.token, JSON.stringify(values));
}

/** Write bullets to a team's playbook, which no operation can. It takes what `draft_shared` does. */
export const share = (values) => post("share", localStorage.token, JSON.stringify(values));

/** Trade a link's ticket for the token. A cookie would go to every other port of this host too. */
export async function enter() {
  const [, ticket] = location.hash.match(/^#ticket=([\w-]*)/) ?? [];
  if (ticket === undefined) return;
  history.replaceState(null, "", "#/");
  // A spent ticket is no fault in the browser that spent it. In any other, the next call says so.
  const entered = await post("enter", ticket).catch(() => null);
  if (entered) {
    localStorage.token = entered.token;
    localStorage.folder = entered.folder;
    sessionStorage.clear();
  }
}
