/** Chosen and dropped files, as upload requests. */

import { uploadImage } from "./api.js";
import { createRequest } from "./store.js";

const MAX_CONCURRENT_UPLOADS = 2;
let uploadCount = 0;

/** Each call gives a new key, so the same file can be loaded again. */
export const createUploadRequest = (file) => ({
  ...createRequest(["upload", ++uploadCount], (context) => uploadImage(file, context)),
  name: file.name,
});

export const isUploadPending = (store, upload) => (store.getTask(upload)?.status ?? "running") === "running";

/** Return the uploads that may have a task: those that have one, the selected one, and the next in line. */
export function listActiveUploads(store) {
  const { uploads, selectedUpload } = store.choices;
  const pendingUploads = uploads.filter((upload) => isUploadPending(store, upload));
  const startedUploads = uploads.filter((upload) => store.getTask(upload));
  return [selectedUpload, ...startedUploads, ...pendingUploads.slice(0, MAX_CONCURRENT_UPLOADS)];
}

/** Resolve to the dropped files. A directory gives the files below it that have one of `suffixes`. */
export async function readDroppedFiles(dataTransfer, suffixes) {
  // The items are readable only until the event handler returns.
  const items = [...dataTransfer.items].filter((item) => item.kind === "file");
  const fileLists = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? readDirectory(entry, suffixes) : [item.getAsFile()];
  });
  const files = (await Promise.all(fileLists)).flat();
  if (items.length && !files.length) throw new Error("The dropped directory holds no images.");
  return files;
}

async function readDirectory(directory, suffixes) {
  const reader = directory.createReader();
  const entries = [];
  for (let batch; (batch = await new Promise(reader.readEntries.bind(reader))).length; ) entries.push(...batch);
  const files = [];
  for (const entry of entries.sort((a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }))) {
    if (entry.name.startsWith(".")) continue;
    if (entry.isDirectory) files.push(...(await readDirectory(entry, suffixes)));
    else if (suffixes.some((suffix) => entry.name.toLowerCase().endsWith(suffix))) {
      files.push(await new Promise(entry.file.bind(entry)));
    }
  }
  return files;
}
