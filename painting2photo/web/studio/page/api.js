/** Requests to the studio's server. Each operation takes a context of {signal, report} from its task. */

const UNREACHABLE_MESSAGE = "The studio does not answer. Is it still running?";
const SERVER_ERROR_MESSAGE = "The studio failed: its terminal gives the cause.";

export const getFileUrl = (fileId) => `api/files/${fileId}`;

/** `query` holds the tile's width and height, and optionally its box as fractions of the image. */
export const getTileUrl = (fileId, query) => `${getFileUrl(fileId)}/tile?${new URLSearchParams(query)}`;

/** GET `path`, or POST `body` to it as JSON. Rejects with the server's message. */
async function sendRequest(path, body) {
  const options = body && { method: "POST", body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new Error(UNREACHABLE_MESSAGE);
  });
  if (response.ok) return response;
  const failure = await response.json().catch(() => ({}));
  throw new Error(failure.detail ?? SERVER_ERROR_MESSAGE);
}

export const fetchJson = async (path, body) => (await sendRequest(path, body)).json();

function callOnAbort(signal, callback) {
  if (signal.aborted) callback();
  else signal.addEventListener("abort", callback);
}

/** The server keeps a file or a job for as long as the task that created it exists. */
function deleteOnAbort(signal, url) {
  // A stopped server has nothing left to delete.
  callOnAbort(signal, () => fetch(url, { method: "DELETE", keepalive: true }).catch(() => {}));
}

/** Resolves to the image's {id, size}. Uses XMLHttpRequest, since fetch reports no upload progress. */
export async function uploadImage(file, { signal, report }) {
  await file.slice(0, 1).arrayBuffer().catch(() => {
    throw new Error(`cannot read ${file.name}: it was moved, or is not a file`);
  });
  signal.throwIfAborted();
  const request = new XMLHttpRequest();
  request.open("POST", `api/files?${new URLSearchParams({ name: file.name })}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) =>
    report(loaded < total ? { progress: loaded / total } : { progress: 0, message: `Reading ${file.name}` });
  signal.addEventListener("abort", () => request.abort());
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  if (!request.status) throw new Error(UNREACHABLE_MESSAGE);
  if (request.status !== 200) throw new Error(request.response?.detail ?? SERVER_ERROR_MESSAGE);
  deleteOnAbort(signal, getFileUrl(request.response.id));
  return request.response;
}

/** Resolves to the job's result. The server delays each poll until the job ends or a timeout passes. */
export async function runJob(path, body, { signal, report }) {
  const jobId = await fetchJson(path, body);
  deleteOnAbort(signal, `api/jobs/${jobId}`);
  while (true) {
    signal.throwIfAborted();
    const { result, error, progress, message } = await fetchJson(`jobs/${jobId}`);
    if (error) throw new Error(error);
    if (result) return result;
    report({ progress, message });
  }
}

/** Resolves to {url}. */
export async function fetchSandPreview(body, { signal }) {
  const response = await sendRequest("sand/preview", body);
  const url = URL.createObjectURL(await response.blob());
  callOnAbort(signal, () => URL.revokeObjectURL(url));
  return { url };
}
