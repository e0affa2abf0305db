/** Requests to the survey's server, and what the browser stores between page loads. */

const RETRY_DELAY_MS = 500;
const RETRY_STATUSES = [408, 429];

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function showStatus(text) {
  document.querySelector("#status").textContent = text;
}

/** The server rejected a request, so a retry would fail too. */
export class RequestError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** Returns the response's JSON, or a Blob for an image. Retries while the server is unavailable. */
export async function sendRequest(path, method = "GET", body = undefined) {
  const options = { method, headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), cache: "no-store" };
  while (true) {
    try {
      const response = await fetch(`api/${path}`, options);
      const contentType = response.headers.get("Content-Type") ?? "";
      // Any other content type is a page of a proxy or a captive portal, whatever its status.
      const isFromServer = ["application/json", "image/png"].some((type) => contentType.startsWith(type));
      if (isFromServer && response.status < 500 && !RETRY_STATUSES.includes(response.status)) {
        const content = await (contentType.startsWith("image/") ? response.blob() : response.json());
        showStatus("");
        if (response.ok) return content;
        throw new RequestError(response.status, content.detail);
      }
    } catch (error) {
      if (error instanceof RequestError) throw error;
    }
    showStatus("Waiting for the server. Your answers are kept in this browser, and are sent when it is back.");
    await sleep(RETRY_DELAY_MS);
  }
}

/** The participant of one study in this browser: a token, and at most one request that is not acknowledged. */
export class ParticipantSession {
  #tokenKey;
  #pendingKey;

  constructor(studyId) {
    this.#tokenKey = `study-${studyId}`;
    this.#pendingKey = `${this.#tokenKey}-pending`;
  }

  /** Registers a new participant. Returns the progress: { token, trial, total }. */
  async createParticipant() {
    const progress = await sendRequest("participants", "POST");
    localStorage.setItem(this.#tokenKey, progress.token);
    return progress;
  }

  forgetParticipant() {
    localStorage.removeItem(this.#tokenKey);
  }

  /** Sends the pending request, and returns the progress, or null if there is no known participant. */
  async synchronizeProgress() {
    const pending = localStorage.getItem(this.#pendingKey);
    if (pending) await ignoreMissingRecord(this.#sendPendingRequest(pending));
    const token = localStorage.getItem(this.#tokenKey);
    return token && ignoreMissingRecord(sendRequest(`participants/${token}`));
  }

  /** Unless saveAnswer follows, the next synchronizeProgress stores this trial as interrupted. */
  markTrialShown({ token, trial }) {
    localStorage.setItem(this.#pendingKey, JSON.stringify({ path: `participants/${token}/interruptions/${trial}` }));
  }

  /** Stores the answer in the browser first, so that it survives a reload. Returns the new progress. */
  saveAnswer({ token, trial }, body) {
    const pending = JSON.stringify({ path: `participants/${token}/answers/${trial}`, body });
    localStorage.setItem(this.#pendingKey, pending);
    return this.#sendPendingRequest(pending);
  }

  async #sendPendingRequest(pending) {
    const { path, body } = JSON.parse(pending);
    const progress = await sendRequest(path, "PUT", body);
    // Another tab may have stored a later request meanwhile.
    if (localStorage.getItem(this.#pendingKey) === pending) localStorage.removeItem(this.#pendingKey);
    return progress;
  }
}

/** Resolves to null if the server has no such participant or trial. */
export async function ignoreMissingRecord(request) {
  try {
    return await request;
  } catch (error) {
    if ([404, 422].includes(error.status)) return null;
    throw error;
  }
}
