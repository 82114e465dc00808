// Clears the screen for the next person. One that is already clear waits until it is touched.
"use strict";

const { idle, clear } = document.currentScript.dataset;
let clearing;

function waitAgain() {
  clearTimeout(clearing);
  clearing = setTimeout(() => location.replace("/kiosk"), 1000 * idle);
}

for (const name of ["pointerdown", "keydown", "input", "wheel"]) addEventListener(name, waitAgain);
addEventListener("submit", ({ submitter }) => {
  // Leaving, or a second touch, would cut off a slow scan.
  clearTimeout(clearing);
  submitter.disabled = true;
  submitter.after(document.createElement("progress"));
  document.body.inert = true;
});
if (clear === undefined) waitAgain();
