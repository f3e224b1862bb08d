// The daemon's HTTP API: the same one that the commands use.

/** ``at`recipes/${name}/file` `` is a route's address, with every value escaped. */
export function at(parts, ...values) {
  return `api/${String.raw({ raw: parts }, ...values.map(encodeURIComponent))}`;
}

export class Refusal extends Error {
  constructor(status, { error, remedy, where, bins }) {
    super(error);
    Object.assign(this, { status, remedy, where, bins });
  }
}

/** `header` signs a request. `ask()` has someone sign in, and says whether they did. */
export const credentials = { header: null, ask: null };

async function request(method, address, body, { mayAsk = true, isPicture = false, signal } = {}) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const headers = {
    "x-sortd-page": "1",
    ...(isJson && { "content-type": "application/json" }),
    ...(credentials.header && method !== "GET" && { authorization: credentials.header }),
  };
  const reply = await fetch(address, { method, headers, body: isJson ? JSON.stringify(body) : body, signal }).catch(() => {
    throw new Refusal(0, { error: "sortd does not answer", remedy: "Check that it is running." });
  });
  if (isPicture && reply.ok) return reply.blob();
  const answer = await reply.json().catch(() => null);
  if (reply.status === 401 && mayAsk && (await credentials.ask())) return request(method, address, body, { mayAsk: false });
  if (!reply.ok) throw new Refusal(reply.status, answer ?? { error: reply.statusText });
  return answer;
}

export const get = (address, options) => request("GET", address, undefined, options);
export const getPicture = (address) => get(address, { isPicture: true });
export const post = (address, body = {}, options = {}) => request("POST", address, body, options);
export const patch = (address, body) => request("PATCH", address, body);
export const put = (address, file) => request("PUT", address, file);
export const remove = (address) => request("DELETE", address);

/**
 * Runs `look` now and then again after each pause, until `signal` aborts. It never overlaps itself
 * and rests while the page is hidden, so a slow or forgotten browser costs the line nothing.
 */
export async function poll(pauseMs, signal, look) {
  while (!signal?.aborted) {
    if (!document.hidden) await look().catch(ignoreRefusal);
    await new Promise((resolve) => setTimeout(resolve, pauseMs));
  }
}

function ignoreRefusal(error) {
  if (!(error instanceof Refusal)) reportError(error);
}
