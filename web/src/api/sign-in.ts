import { replaceRoute } from "../lib/route";
import { createStore } from "../lib/store";
import { call } from "./client";
import { signedOutBecause, token } from "./session";

export const isRedeeming = createStore(false);

async function redeem(code: string) {
  const session = await call<{ token: string }>("/sessions/redeem", {
    body: { code },
    bearer: null,
  });
  signedOutBecause.set(null);
  token.set(session.token);
}

/** Signs in by the links of `heddle ui`, and keeps their codes out of the browser's history. */
export function watchSignInLinks() {
  const look = () => {
    const code = new URLSearchParams(location.hash.slice(1)).get("code");
    if (code === null) return;
    isRedeeming.set(true);
    replaceRoute("/");
    redeem(code)
      .catch(() => {
        signedOutBecause.set("That link did not work. Each works once, and only briefly.");
      })
      .finally(() => {
        isRedeeming.set(false);
      });
  };
  look();
  addEventListener("hashchange", look);
}

/** Trades a lasting token for a session, so that the browser never keeps the token itself. */
export async function signInWith(bearer: string) {
  if (!/^[!-~]+$/.test(bearer)) throw new Error("that is not a token; paste it whole and alone");
  const { code } = await call<{ code: string }>("/sessions", { body: {}, bearer });
  await redeem(code);
}

export async function hasKerberos() {
  const ways = (await (await fetch("/ui/sign-in.json")).json()) as { kerberos: boolean };
  return ways.kerberos;
}

/** The browser answers the server's challenge by itself, if its settings let it. */
export async function signInByTicket() {
  const { code } = await call<{ code: string }>("/sessions", { body: {}, bearer: null });
  await redeem(code);
}

export async function signOut() {
  // This browser forgets the token even if the server cannot be told.
  const ended = call("/sessions/end", { body: {} });
  signedOutBecause.set(null);
  token.set(null);
  await ended.catch(() => {
    signedOutBecause.set("heddle could not be told, so the session lasts there until it expires.");
  });
}
