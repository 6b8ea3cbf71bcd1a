/** Calls to pinfold, and the session that they need. */

import type { Call } from "./protocol.ts";
import { sentence } from "./text.ts";

/** pinfold answered, and said no. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly status: number,
  ) {
    super(message);
  }
}

async function post<T>(path: string, secret: string, options: RequestInit): Promise<T> {
  const headers = { authorization: `Bearer ${secret}` };
  const response = await fetch(path, { ...options, method: "POST", headers });
  const answer = await response.json();
  if (!response.ok) throw new Refused(answer.error, response.status);
  return answer;
}

/** Storage belongs to the origin, port included. A cookie would go to every port. */
export function call<T>(request: Call, signal?: AbortSignal): Promise<T> {
  const session = localStorage.getItem("session") ?? "";
  return post("/call", session, { body: JSON.stringify(request), signal });
}

/** A used token is no error here, since this browser may be the one that used it. */
export async function signIn(token: string) {
  const answer = await post<{ session: string }>("/session", token, {}).catch(() => null);
  if (answer) localStorage.setItem("session", answer.session);
}

export function explain(error: unknown): string {
  return error instanceof Refused ? sentence(error.message) : "pinfold does not answer";
}
