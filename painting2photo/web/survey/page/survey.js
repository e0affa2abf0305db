/** The sequence of screens: welcome or resume, the trials, and the end. */

import { ParticipantSession, ignoreMissingRecord, sendRequest, showStatus } from "./api.js";
import { TrialView } from "./trial.js";

const PROTOCOLS = {
  real_or_fake: {
    isTimed: true,
    instructions: "Each image shows for one second. Then say whether it was a real photo or made by a computer. There is no need to hurry.",
    question: "Was that a real photo?",
    choices: [
      { value: 0, label: "Fake", hint: "F or ←", keys: ["f", "arrowleft"] },
      { value: 1, label: "Real", hint: "R or →", keys: ["r", "arrowright"] },
    ],
  },
  rating: {
    isTimed: false,
    instructions: "Rate each image from 1 (poor) to 5 (excellent). There is no need to hurry.",
    question: "How good is this image?",
    choices: ["poor", "weak", "fair", "good", "excellent"].map((hint, index) => (
      { value: index + 1, label: `${index + 1}`, hint, keys: [`${index + 1}`] })),
  },
};

/** Shows the section with this `id`, or none for null. */
function showSection(id) {
  for (const section of document.querySelectorAll("section")) section.hidden = section.id !== id;
}

/** Shows a section, and returns the button that is clicked in it. */
async function waitForButton(sectionId) {
  showSection(sectionId);
  const button = await new Promise((resolve) => {
    for (const button of document.querySelectorAll(`#${sectionId} button`)) {
      // The second click of a double click was meant for the previous screen.
      button.onclick = (event) => event.detail <= 1 && resolve(button);
    }
  });
  showSection(null);
  return button;
}

/** Returns the image of `trial`, or null if that trial is past the end or was answered in another tab. */
async function loadImage({ token, total }, trial) {
  if (trial >= total) return null;
  const blob = await ignoreMissingRecord(sendRequest(`participants/${token}/images/${trial}`));
  return blob && createImageBitmap(blob);
}

/** Runs trials from `progress` on, until the last one or until the participant leaves the page. */
async function runTrials(session, view, progress) {
  const controller = new AbortController();
  const { signal } = controller;
  document.addEventListener("visibilitychange", () => document.hidden && controller.abort(), { signal });
  showSection("trial");
  let nextImage = loadImage(progress, progress.trial);
  while (progress.trial < progress.total) {
    const { trial } = progress;
    view.showPosition(progress);
    const bitmap = await nextImage;
    if (!bitmap) break;
    const answer = await view.runTrial(bitmap, signal, {
      onExposure: () => session.markTrialShown(progress),
      onQuestion: () => { nextImage = loadImage(progress, trial + 1); },
    });
    if (!answer) break;
    progress = await ignoreMissingRecord(session.saveAnswer(progress, answer));
    if (progress?.trial !== trial + 1) break;
  }
  controller.abort();
  showSection(null);
}

async function runSurvey() {
  const study = await sendRequest("study");
  const protocol = PROTOCOLS[study.protocol];
  const session = new ParticipantSession(study.id);
  const view = new TrialView(study, protocol);
  for (const element of document.querySelectorAll(".instructions")) element.textContent = protocol.instructions;
  while (true) {
    const progress = await session.synchronizeProgress();
    if (!progress) {
      await waitForButton("welcome");
      await runTrials(session, view, await session.createParticipant());
    } else {
      const button = await waitForButton(progress.trial < progress.total ? "resume" : "finished");
      if (button.id === "continue") await runTrials(session, view, progress);
      else session.forgetParticipant();
    }
  }
}

runSurvey().catch((error) => showStatus(`The study cannot continue: ${error.message}`));
