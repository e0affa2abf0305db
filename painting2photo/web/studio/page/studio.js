/** The page's entry point: creates the tabs, and routes clicks and drops to the open one. */

import { fetchJson } from "./api.js";
import { PhotoTab } from "./photo-tab.js";
import { SandTab } from "./sand-tab.js";
import { SearchTab } from "./search-tab.js";

const options = await fetchJson("options");
const buttons = document.querySelectorAll("nav button");
const tabs = {
  photo: new PhotoTab(document.getElementById("photo"), options),
  sand: new SandTab(document.getElementById("sand"), options),
  search: new SearchTab(document.getElementById("search"), options, (upload) => {
    selectTab("photo");
    tabs.photo.loadUploads([upload]);
  }),
};

function selectTab(name) {
  for (const button of buttons) {
    button.ariaPressed = button.dataset.tab === name;
    tabs[button.dataset.tab].element.hidden = button.dataset.tab !== name;
  }
}

for (const button of buttons) button.onclick = () => selectTab(button.dataset.tab);
// A drop is accepted only if the last of these events was cancelled.
for (const type of ["dragenter", "dragover"]) addEventListener(type, (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  Object.values(tabs).find((tab) => !tab.element.hidden).handleDrop(event);
});
document.body.inert = false;
