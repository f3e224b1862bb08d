// Who is signed in at this panel. Looking needs nobody; the first change asks.

import { at, credentials, post } from "./api.js";
import { button } from "./controls.js";
import { ask, nameField } from "./dialogs.js";
import { el, fill } from "./dom.js";

const OWN_NAME = { pattern: String.raw`[^:]*[^:\s][^:]*`, title: "Your own name, with no colon in it." };

export const signedIn = el(".row");
let asking = null;

/** Says whether someone signed in. Requests that are refused together share one question. */
export function signIn() {
  asking ??= askUntilRight().finally(() => (asking = null));
  return asking;
}

async function askUntilRight(name = "", complaint = null) {
  const password = el("label.field", el("span.label", "The line's password"),
    el("input", { type: "password", name: "password", required: true, autocomplete: "off" }));
  const form = await ask("Sign in", [complaint, nameField("Your name", name, "name", OWN_NAME), password], "Sign in");
  if (!form) return false;
  const bytes = new TextEncoder().encode(`${form.name.trim()}:${form.password}`);
  credentials.header = `Basic ${btoa(String.fromCharCode(...bytes))}`;
  try {
    await post(at`sign-in`, {}, { mayAsk: false });
  } catch (error) {
    signOut();
    if (error.status !== 401) throw error;
    return askUntilRight(form.name, el("p.bad", "The password is wrong."));
  }
  sessionStorage.setItem("signed in", JSON.stringify([form.name.trim(), credentials.header]));
  show();
  return true;
}

function signOut() {
  sessionStorage.removeItem("signed in");
  show();
}

function show() {
  const [name, header] = JSON.parse(sessionStorage.getItem("signed in")) ?? [];
  credentials.header = header;
  fill(signedIn, name && button([el(".small.dim.clip", name), "Sign out"], signOut, { kind: "person" }));
}

credentials.ask = signIn;
show();
