// Clears the screen for the next person. One that is already clear waits until it is touched.
"use strict";

const { idle, clear } = document.currentScript.dataset;
let clearing;

function waitAgain() {
  clearTimeout(clearing);
  clearing = setTimeout(() => location.replace("/kiosk"), 1000 * idle);
}

for (const name of ["pointerdown", "keydown", "input", "wheel"]) addEventListener(name, waitAgain);
// Leaving would cut off a slow upload.
addEventListener("submit", () => clearTimeout(clearing));
if (clear === undefined) waitAgain();
