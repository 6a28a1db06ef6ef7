// Calls to the server, and hooks that keep their answers current.
import { amend, place, route } from "./route.js";
import { useEffect, useRef, useState } from "./ui.js";
import { said, t } from "./words.js";

const PULSE_MS = 1000;
// Not a cookie, which would also be sent to every other port of this machine.
const KEY = "expmem.key";

/** `stamps` differ when their subject has changed. `connection` is "up", "down" or "signed-out". */
export const live = { stamps: null, connection: "up", error: null, onChange() {} };

/** An answer that is an error. Its message is in the language that the page has when it is shown. */
class Refusal extends Error {
  constructor(status, text) {
    super();
    Object.assign(this, { status, text });
  }

  get message() {
    return this.status === 401 ? t("connection.signed-out") : said(this.text);
  }
}

async function post(name, body) {
  const response = await fetch(`/page/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${localStorage.getItem(KEY) ?? ""}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
  const answer = await response.json().catch(() => ({ error: response.statusText }));
  if (!response.ok) throw new Refusal(response.status, answer.error);
  return answer;
}

export const call = (name, body = {}) => post(name, { ...place(), ...body });

/** A call that changes something. The page shows the result at once, without waiting for the next pulse. */
export async function act(name, body) {
  try {
    return await call(name, body);
  } finally {
    takePulse(true);
  }
}

/** Trade the ticket in the address, if there is one, for this browser's key. */
export async function signIn() {
  const { ticket, workspace } = route().params;
  if (!ticket) return;
  amend({ ticket: null });
  try {
    localStorage.setItem(KEY, (await post("sign-in", ticket)).key);
    // `expmem ui` names the folder that it was run in, which need not be a project.
    const { workspaces } = await call("overview");
    if (!workspaces.includes(workspace)) amend({ workspace: null });
  } catch {
    // The pulse finds out whether an earlier key still holds, and the page says what to do.
  }
}

let actions = 0;

export async function takePulse(acted = false) {
  const before = JSON.stringify(live);
  if (acted) actions += 1;
  try {
    Object.assign(live, { stamps: { ...(await call("pulse")), actions }, connection: "up", error: null });
  } catch (error) {
    live.connection = error.status === 401 ? "signed-out" : error.status ? "up" : "down";
    live.error = error.status ? error.message : null;
  }
  if (JSON.stringify(live) !== before) live.onChange();
}

export async function keepPulse() {
  if (!document.hidden || !live.stamps) await takePulse();
  setTimeout(keepPulse, PULSE_MS);
}

/** A number that rises every `ms` while the page is in sight. With no `ms` it stays. */
export function useTicks(ms) {
  const [ticks, setTicks] = useState(0);
  useEffect(() => {
    const timer = ms && setInterval(() => document.hidden || setTicks((before) => before + 1), ms);
    return () => clearInterval(timer);
  }, [ms]);
  return ticks;
}

/**
 * The answer to a call, asked again when its arguments, one of `subjects` or `round` change. One request is under way
 * at a time, so fast typing or a busy agent cannot pile them up. Until the new answer is there, the last stays.
 */
export function useCall(name, body, subjects, round) {
  const question = JSON.stringify({ ...place(), ...body });
  const stamps = [...subjects, "actions"].map((subject) => live.stamps[subject]).join();
  const [state, setState] = useState({});
  const job = useRef({}).current;

  async function work() {
    job.busy = true;
    while (job.next) {
      const asked = job.next;
      job.next = null;
      try {
        setState({ asked, data: await post(name, JSON.parse(asked)) });
      } catch (error) {
        // A server that is away takes nothing off the screen, least of all a draft.
        setState((last) => (error.status && error.status !== 401 ? { asked, error } : last));
      }
    }
    job.busy = false;
  }

  useEffect(() => {
    job.next = question;
    if (!job.busy) work();
  }, [question, stamps, round, live.connection]);

  return { data: state.data, error: state.error, waiting: state.asked !== question };
}
